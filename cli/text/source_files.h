// The text of the source files that frames name.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/flags.h"
#include "base/status.h"

namespace perfd {

// Where the reader's code is: --own and --source-path.
struct CodeOptions {
  std::vector<std::string> own_paths;
  std::vector<std::string> source_paths;  // "OLD=NEW" replaces a prefix; "DIR" is searched
  bool only_source_paths = false;         // no file outside their folders is read
};
void DeclareCodeOptions(Flags& flags, CodeOptions& options);

struct SourceFile {
  std::string path;                // where it was found
  std::vector<std::string> lines;  // valid UTF-8, with tabs expanded; otherwise untrusted
  bool newer = false;              // changed since the recording, so its lines may have moved
};

inline constexpr size_t kMaxSourceBytes = 16 << 20;

class SourceFiles {
 public:
  // `recorded_ns` is when the recording ended, or 0 if that is unknown.
  SourceFiles(const CodeOptions& options, int64_t recorded_ns)
      : source_paths_(options.source_paths),
        confined_(options.only_source_paths),
        recorded_ns_(recorded_ns) {}

  // Null unless it is a regular file within the limit. Each is read once.
  const SourceFile* Find(const std::string& recorded_path);
  // The line without its indentation, or empty.
  std::string_view Line(const std::string& recorded_path, uint32_t line);

  // The paths of those found so far that are newer than the recording.
  std::vector<std::string> Newer() const;

 private:
  std::vector<std::string> Candidates(const std::string& recorded_path) const;
  bool MayRead(const std::string& path) const;

  std::vector<std::string> source_paths_;
  bool confined_;
  int64_t recorded_ns_;
  std::map<std::string, std::optional<SourceFile>> files_;
};

}  // namespace perfd
