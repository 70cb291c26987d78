// The executable mappings of one program, and when each was there. Not thread-safe.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace perfd {

class ObjectFile;

// What is mapped. Processes that map the same file by the same name share one.
struct Code {
  std::string path;                  // as the process knows it
  std::shared_ptr<ObjectFile> file;  // null if anonymous or not open; once set, it stays
  bool anonymous = false;            // JIT code, which may be in a file that is no program
  uint64_t serial = 0;               // unlike its address, never used again in this capture
};

struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t file_offset = 0;
  std::shared_ptr<Code> code;
  int64_t from_ns = 0;  // monotonic
  int64_t until_ns = std::numeric_limits<int64_t>::max();

  uint64_t OffsetOf(uint64_t address) const { return address - start + file_offset; }
};

class AddressSpace {
 public:
  // Replaces whatever it overlaps, from its `from_ns` on. The kernel reports no unmapping, and
  // none is needed: no thread runs code that is gone.
  void Add(Mapping mapping);

  // Null if there was none. The pointer lasts until the next change.
  const Mapping* Find(uint64_t address, int64_t time_ns) const;

  // The code of the file whose globals could be at this address, or null.
  const Mapping* FileBelow(uint64_t address) const;

  // Drops the mappings that were replaced before this time.
  void Forget(int64_t before_ns);

  // What a child that forked at this time inherits.
  AddressSpace At(int64_t time_ns) const;

  bool empty() const { return current_.empty(); }
  const std::map<uint64_t, Mapping>& current() const { return current_; }
  // Grows whenever a file is mapped.
  size_t files_added() const { return files_added_; }

 private:
  std::map<uint64_t, Mapping> current_;  // by end
  std::vector<Mapping> replaced_;
  size_t files_added_ = 1;
};

}  // namespace perfd
