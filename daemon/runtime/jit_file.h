// A perf map or jitdump file, followed as it grows. The target chooses what is at its path.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/owner.h"
#include "daemon/runtime/jit_symbols.h"

namespace perfd {

class JitFile {
 public:
  enum class Format { kPerfMap, kJitDump };

  // Whose file it must be.
  struct Writer {
    std::vector<uid_t> users;
    int64_t started_unix_ns = 0;  // an older file is that of an earlier process with this pid
  };

  // The folder is held, so the file can be read after its process and container have gone.
  JitFile(Format format, UniqueFd folder, std::string name, Writer writer)
      : format_(format),
        folder_(std::move(folder)),
        name_(std::move(name)),
        writer_(std::move(writer)) {}

  // Reads what is new, up to a limit for each call.
  void Refresh();

  JitSymbols& symbols() { return symbols_; }
  // Why the file is there but is not read; or empty.
  const std::string& problem() const { return problem_; }

 private:
  UniqueFd OpenChecked(int64_t& size_bytes);
  void Forget();

  Format format_;
  UniqueFd folder_;
  std::string name_;
  Writer writer_;
  JitSymbols symbols_;
  std::string problem_;
  int64_t used_bytes_ = 0;
  int64_t seen_bytes_ = 0;
  std::string last_seen_;  // the bytes before seen_bytes_, which change if the file is rewritten
};

}  // namespace perfd
