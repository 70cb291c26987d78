// Takes from a child, with ptrace, what the probes would. So the unwinder can be tested without
// privileges, and at every single instruction.
#pragma once

#include <sys/types.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "daemon/unwind/unwinder.h"

namespace perfd::test {

// Moving it keeps `context` valid.
struct Snapshot {
  UserContext context;
  std::vector<std::byte> stack;
  std::vector<std::byte> other_stack;
};

class Tracee {
 public:
  // It starts stopped, at its first instruction, and is killed with this object.
  Tracee(const std::vector<std::string>& arguments, ObjectStore& objects);
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  ~Tracee();

  // These are false once it has exited.
  bool RunToSystemCall(int64_t number);  // in any thread or child, which becomes the current one
  bool RunToNewThread();                 // before its first instruction
  bool RunFor(int microseconds);
  bool Step();  // one instruction of the current thread

  pid_t thread() const { return thread_; }
  Snapshot Take(size_t limit_bytes = 256 << 10);
  // Adds the stack at this address as the interrupted one.
  void AddInterruptedStack(Snapshot& snapshot, uint64_t address) const;
  // As of the last Take.
  const AddressSpace& space() const { return space_; }

 private:
  bool AwaitStop(const std::function<bool(int stop_signal)>& arrived);
  StackCopy Copy(uint64_t address, size_t limit_bytes, std::vector<std::byte>& bytes) const;
  void ReadMappings();
  std::shared_ptr<Code> CodeAt(const std::string& path, uint64_t inode);

  ObjectStore& objects_;
  pid_t process_ = -1;
  pid_t thread_ = -1;
  std::set<pid_t> living_;
  bool mappings_stale_ = true;
  AddressSpace space_;
};

}  // namespace perfd::test
