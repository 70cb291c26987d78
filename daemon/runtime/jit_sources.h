// The files in which one process names its generated code. Refresh waits for them; the rest does
// not. Not thread-safe.
#pragma once

#include <optional>
#include <string>

#include "daemon/runtime/jit_file.h"

namespace perfd {

class JitSources {
 public:
  // Where the files are to be found.
  struct Lead {
    uint32_t tid = 0;
    int64_t process_start_ns = 0;  // monotonic
    std::string dump_path;         // if it has announced a jitdump file
  };

  // Finds those that have not been found, and reads what is new in them.
  void Refresh(const Lead& lead);

  // As JitSymbols::Find. The jitdump comes first.
  const std::string* NameAt(uint64_t address, int64_t time_ns);
  // By the perf map alone, which has no times.
  const std::string* MappedNameAt(uint64_t address);
  // Why a file is there but is not read; or empty.
  std::string problem() const;
  size_t memory_bytes();

 private:
  void FindMap(const Lead& lead);

  JitFile::Writer writer_;
  std::optional<JitFile> dump_;
  std::optional<JitFile> map_;
};

}  // namespace perfd
