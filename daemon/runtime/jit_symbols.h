// The names that one process has given its generated code, and the two formats that it writes
// them in. Their text is untrusted.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>

namespace perfd {

struct JitName {
  std::string_view function;
  std::string_view file;
  uint32_t line = 0;  // where the function starts
};

// Takes apart V8's "JS:*sum /srv/a.js:3:13", so that a function's tiers are one function.
JitName SplitJitName(std::string_view name);

class JitSymbols {
 public:
  // Each of these takes the bytes that follow those that it has used, and says how many more it
  // used. That can be more than it was given, since machine code is skipped.
  size_t ReadPerfMap(std::string_view text);
  size_t ReadJitDump(std::string_view bytes, bool from_start);

  // The name at that monotonic time, or null. Times should not go back, since what was replaced
  // before the latest is forgotten. The pointer lasts until the next call.
  const std::string* Find(uint64_t address, int64_t time_ns);

  size_t memory_bytes() const { return memory_bytes_; }

 private:
  struct Symbol {
    uint64_t start = 0;
    std::string name;
  };
  struct Change {
    int64_t time_ns = 0;
    uint64_t start = 0;
    uint64_t size_bytes = 0;
    std::string name;
    uint64_t moved_from = 0;
  };

  void Queue(Change change);
  void Apply(Change change);
  std::map<uint64_t, Symbol>::iterator Erase(std::map<uint64_t, Symbol>::iterator symbol);

  std::map<uint64_t, Symbol> by_end_;
  std::deque<Change> changes_;  // not yet due
  bool timed_ = false;
  size_t memory_bytes_ = 0;
};

}  // namespace perfd
