// The export formats (docs/formats.md). Each is in the file of its name. The `export` command says
// what each needs of its query.
#pragma once

#include <string>

#include "cli/query/profile.h"
#include "cli/text/source_files.h"
#include "fold/recording_writer.h"

namespace perfd {

struct ExportOptions {
  bool by_module = false;  // dot
  CodeOptions code;
};

absl::Status WriteJsonl(const Profile& profile, const ExportOptions& options, const ByteSink& sink);
absl::Status WriteFolded(const Profile& profile, const ExportOptions& options,
                         const ByteSink& sink);
absl::Status WritePprof(const Profile& profile, const ExportOptions& options, const ByteSink& sink);
absl::Status WriteCallgrind(const Profile& profile, const ExportOptions& options,
                            const ByteSink& sink);
absl::Status WriteDot(const Profile& profile, const ExportOptions& options, const ByteSink& sink);
absl::Status WriteSpeedscope(const Profile& profile, const ExportOptions& options,
                             const ByteSink& sink);

struct PprofOptions {
  std::string sample_type = "wall";  // in nanoseconds
  bool count_samples = true;         // a first sample type, "samples"
  // Without these, samples that differ only in them are summed.
  bool thread_labels =
      true;                  // host, pid, process, tid, thread, cgroup, unit, container, the user's
  bool state_labels = true;  // state, reason, detail
};

// A gzipped pprof file. Without StackEdits::mark_gaps, samples may have no stack.
absl::StatusOr<std::string> EncodePprof(const Profile& profile, const PprofOptions& options = {});

}  // namespace perfd
