// usage: unwind_bench PROGRAM [ARGUMENT...]
// Takes stacks from a running program, and unwinds them again and again with perfd's unwinder and
// with libdw's. Prints a line for each round: the CPU nanoseconds a frame of each.
#include <elfutils/libdwfl.h>

#include <cstring>

#include <fmt/format.h>

#include "base/units.h"
#include "tests/stacks/tracee.h"
#include "tests/support/paths.h"

namespace perfd::test {
namespace {

constexpr size_t kStacks = 500;
constexpr int kIntervalUs = 1000;
constexpr int kRounds = 7;

class LibdwUnwinder {
 public:
  explicit LibdwUnwinder(pid_t process) : process_(process), session_(dwfl_begin(&kFileCallbacks)) {
    dwfl_linux_proc_report(session_.get(), process);
    dwfl_report_end(session_.get(), nullptr, nullptr);
    dwfl_attach_state(session_.get(), nullptr, process, &kThreadCallbacks, this);
  }

  size_t CountFrames(const UserContext& context) {
    context_ = &context;
    size_t count = 0;
    const auto visit = [](Dwfl_Frame*, void* total) -> int {
      ++*static_cast<size_t*>(total);
      return DWARF_CB_OK;
    };
    dwfl_getthread_frames(session_.get(), process_, visit, &count);
    return count;
  }

 private:
  static const UserContext& ContextOf(void* self) {
    return *static_cast<LibdwUnwinder*>(self)->context_;
  }
  static bool GetThread(Dwfl*, pid_t, void* self, void** thread_argument) {
    *thread_argument = self;
    return true;
  }
  static bool ReadWord(Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* self) {
    const StackCopy& stack = ContextOf(self).stack;
    if (address - stack.address > stack.bytes.size() - sizeof *word) return false;
    std::memcpy(word, &stack.bytes[address - stack.address], sizeof *word);
    return true;
  }
  static bool SetRegisters(Dwfl_Thread* thread, void* self) {
    return dwfl_thread_state_registers(thread, 0, kRegisterCount, ContextOf(self).registers.data());
  }

  static constexpr Dwfl_Callbacks kFileCallbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                                    .find_debuginfo = [](auto...) { return -1; }};
  static constexpr Dwfl_Thread_Callbacks kThreadCallbacks = {
      .next_thread = [](auto...) { return 0; },
      .get_thread = GetThread,
      .memory_read = ReadWord,
      .set_initial_registers = SetRegisters};

  pid_t process_;
  Owned<Dwfl, dwfl_end> session_;
  const UserContext* context_ = nullptr;
};

template <class Unwind>
double NsPerFrame(const std::vector<Snapshot>& stacks, int passes, Unwind unwind) {
  size_t frames = 0;
  const int64_t start_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID);
  for (int pass = 0; pass < passes; ++pass) {
    for (const Snapshot& stack : stacks) frames += unwind(stack.context);
  }
  return static_cast<double>(ClockNs(CLOCK_THREAD_CPUTIME_ID) - start_ns) /
         static_cast<double>(frames);
}

int RunUnwindBench(const std::vector<std::string>& command) {
  const auto objects = *ObjectStore::Create({.helper_program = Program("perfd-object")});
  Tracee tracee(command, *objects);
  std::vector<Snapshot> stacks;
  while (stacks.size() < kStacks && tracee.RunFor(kIntervalUs)) stacks.push_back(tracee.Take());
  if (stacks.size() < kStacks) {
    fmt::print(stderr, "unwind_bench: the program ended after {} stacks\n", stacks.size());
    return 1;
  }

  Unwinder unwinder(*objects);
  std::vector<NativeFrame> frames;
  const auto ours = [&](const UserContext& context) {
    unwinder.Unwind(context, tracee.space(), frames);
    return frames.size();
  };
  LibdwUnwinder libdw(tracee.thread());
  const auto theirs = [&](const UserContext& context) { return libdw.CountFrames(context); };
  NsPerFrame(stacks, 1, ours);
  NsPerFrame(stacks, 1, theirs);
  for (int round = 0; round < kRounds; ++round) {
    fmt::print("{} {}\n", NsPerFrame(stacks, 50, ours), NsPerFrame(stacks, 1, theirs));
  }
  return 0;
}

}  // namespace
}  // namespace perfd::test

int main(int argc, char** argv) { return perfd::test::RunUnwindBench({argv + 1, argv + argc}); }
