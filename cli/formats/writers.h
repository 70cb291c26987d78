// The export formats (docs/formats.md). Each is in the file of its name, and may edit the profile.
#pragma once

#include <string>

#include "cli/profile/profile.h"
#include "cli/profile/recording_writer.h"
#include "cli/text/source_files.h"

namespace perfd {

struct ExportOptions {
  bool by_module = false;   // dot
  Profile* base = nullptr;  // html
  CodeOptions code;
};

absl::Status WriteJsonl(Profile& profile, const ExportOptions& options, const ByteSink& sink);
absl::Status WriteFolded(Profile& profile, const ExportOptions& options, const ByteSink& sink);
absl::Status WritePprof(Profile& profile, const ExportOptions& options, const ByteSink& sink);
absl::Status WriteCallgrind(Profile& profile, const ExportOptions& options, const ByteSink& sink);
absl::Status WriteDot(Profile& profile, const ExportOptions& options, const ByteSink& sink);
absl::Status WriteSpeedscope(Profile& profile, const ExportOptions& options, const ByteSink& sink);

struct PprofOptions {
  std::string sample_type = "wall";  // in nanoseconds
  bool count_samples = true;         // a first sample type, "samples"
  // Without these, samples that differ only in them are summed.
  bool thread_labels =
      true;                  // host, pid, process, tid, thread, cgroup, unit, container, the user's
  bool state_labels = true;  // state, reason, detail
};

// A gzipped pprof file. Call AddMarkerFrames first, or samples may have no stack.
absl::StatusOr<std::string> EncodePprof(const Profile& profile, const PprofOptions& options = {});

}  // namespace perfd
