#include "tests/stacks/tracee.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <csignal>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"

namespace perfd::test {
namespace {

constexpr int kSystemCallStop = SIGTRAP | 0x80;
constexpr uint64_t kRedZoneBytes = 128;

user_regs_struct RegistersOf(pid_t thread) {
  user_regs_struct registers{};
  ptrace(PTRACE_GETREGS, thread, nullptr, &registers);
  return registers;
}

// The signal to pass on after a stop.
int64_t SignalToDeliver(int status) {
  const int signal = WSTOPSIG(status);
  return signal == SIGTRAP || signal == SIGSTOP || signal == kSystemCallStop ? 0 : signal;
}

}  // namespace

Tracee::Tracee(const std::vector<std::string>& arguments, ObjectStore& objects)
    : objects_(objects) {
  std::vector<char*> words(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) words[i] = const_cast<char*>(arguments[i].c_str());
  char* const environment[] = {nullptr};
  process_ = thread_ = fork();
  if (process_ == 0) {
    setpgid(0, 0);
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
    execve(words[0], words.data(), environment);
    _exit(127);
  }
  int status = 0;
  waitpid(process_, &status, 0);
  if (WIFSTOPPED(status)) living_.insert(process_);
  ptrace(PTRACE_SETOPTIONS, process_, nullptr,
         PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEVFORK);
}

Tracee::~Tracee() {
  if (living_.empty()) return;
  kill(-process_, SIGKILL);
  while (waitpid(-process_, nullptr, __WALL) > 0) continue;
}

bool Tracee::AwaitStop(const std::function<bool(int stop_signal)>& arrived) {
  mappings_stale_ = true;
  for (int status = 0; (thread_ = waitpid(-process_, &status, __WALL)) > 0;) {
    if (!WIFSTOPPED(status)) {
      living_.erase(thread_);
      continue;
    }
    living_.insert(thread_);
    if (arrived(WSTOPSIG(status))) return true;
    ptrace(PTRACE_SYSCALL, thread_, nullptr, SignalToDeliver(status));
  }
  return false;
}

bool Tracee::RunToSystemCall(int64_t number) {
  ptrace(PTRACE_SYSCALL, thread_, nullptr, nullptr);
  return AwaitStop([&](int stop_signal) {
    const user_regs_struct registers = RegistersOf(thread_);
    return stop_signal == kSystemCallStop && static_cast<int64_t>(registers.orig_rax) == number &&
           static_cast<int64_t>(registers.rax) == -ENOSYS;
  });
}

bool Tracee::RunToNewThread() {
  ptrace(PTRACE_SYSCALL, thread_, nullptr, nullptr);
  return AwaitStop([&](int) { return thread_ != process_; });
}

bool Tracee::RunFor(int microseconds) {
  ptrace(PTRACE_CONT, thread_, nullptr, nullptr);
  usleep(microseconds);
  kill(process_, SIGSTOP);
  return AwaitStop([](int stop_signal) { return stop_signal == SIGSTOP; });
}

bool Tracee::Step() {
  int status = 0;
  int64_t signal = 0;
  do {
    ptrace(PTRACE_SINGLESTEP, thread_, nullptr, signal);
    if (waitpid(thread_, &status, __WALL) < 0 || !WIFSTOPPED(status)) {
      living_.erase(thread_);
      return false;
    }
  } while ((signal = SignalToDeliver(status)) != 0);
  return true;
}

StackCopy Tracee::Copy(uint64_t address, size_t limit_bytes, std::vector<std::byte>& bytes) const {
  // The read stops at the first page that is not mapped.
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(limit_bytes);
  const iovec local{buffer.get(), limit_bytes};
  const iovec remote{reinterpret_cast<void*>(address), limit_bytes};
  const ssize_t count = process_vm_readv(thread_, &local, 1, &remote, 1, 0);
  bytes.assign(buffer.get(), buffer.get() + std::max<ssize_t>(count, 0));
  return {address, bytes, bytes.size() == limit_bytes};
}

Snapshot Tracee::Take(size_t limit_bytes) {
  const user_regs_struct r = RegistersOf(thread_);
  const bool in_system_call = static_cast<int64_t>(r.orig_rax) >= 0;
  if (std::exchange(mappings_stale_, false) || in_system_call) ReadMappings();
  Snapshot snapshot;
  snapshot.context = {.registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                                    r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
                      .stack = Copy(r.rsp - kRedZoneBytes, limit_bytes, snapshot.stack)};
  return snapshot;
}

void Tracee::AddInterruptedStack(Snapshot& snapshot, uint64_t address) const {
  snapshot.context.other_stack = Copy(address, 256 << 10, snapshot.other_stack);
}

std::shared_ptr<Code> Tracee::CodeAt(const std::string& path, uint64_t inode) {
  auto code = std::make_shared<Code>(Code{.path = path, .anonymous = path.empty()});
  if (path == "[vdso]") code->file = objects_.Vdso();
  if (inode == 0) return code;
  code->file = objects_.Find({.inode = inode});
  if (code->file) return code;
  if (auto fd = Open(path); fd.ok())
    code->file = objects_.Add({.inode = inode}, *std::move(fd), path, -1);
  return code;
}

void Tracee::ReadMappings() {
  space_ = {};
  const std::string maps = ReadFile(fmt::format("/proc/{}/maps", thread_)).value_or("");
  for (const std::string_view line : Split(maps, '\n')) {
    const std::vector<std::string_view> fields = Split(line, ' ');
    if (fields[1][2] != 'x') continue;
    const auto number = [](std::string_view text, int base) {
      return std::stoull(std::string(text), nullptr, base);
    };
    space_.Add(
        {.start = number(fields[0], 16),
         .end = number(fields[0].substr(fields[0].find('-') + 1), 16),
         .file_offset = number(fields[2], 16),
         .code = CodeAt(std::string(fields.size() > 5 ? fields[5] : ""), number(fields[4], 10))});
  }
}

}  // namespace perfd::test
