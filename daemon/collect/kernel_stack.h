// Names kernel stacks, and reads from the names what kind of thing the kernel was doing.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/node_hash_map.h>

namespace perfd {

// Bits.
enum KernelTrait : uint32_t {
  kTracing = 1 << 0,  // how the probe was called, which is no part of the profile
  kInterruptEntry = 1 << 1,
  kSoftInterrupt = 1 << 2,
  kLoopback = 1 << 3,
  kTimerExpiry = 1 << 4,
  kIoCompletion = 1 << 5,
  kPacketArrival = 1 << 6,
  kPageFault = 1 << 7,
  kReclaim = 1 << 8,
  kStopping = 1 << 9,
  kFileSystemWait = 1 << 10,
  kKernelLock = 1 << 11,
  kFutexWait = 1 << 12,
  kTimedSleep = 1 << 13,
  kPolling = 1 << 14,
  kPipeWait = 1 << 15,
  kTrap = 1 << 16,  // of a breakpoint or a single step, as a uprobe has
};

uint32_t TraitsOf(std::string_view function);

struct KernelFunction {
  std::string name;    // empty if not known
  std::string module;  // "[kernel]", or such as "[ext4]"
  uint32_t traits = 0;
};

struct KernelStack {
  std::vector<const KernelFunction*> functions;  // innermost first
  uint32_t traits = 0;                           // of any of them
};

class KernelNamer {
 public:
  // `symbol_at` gives "name", "name [module]" or nothing.
  explicit KernelNamer(std::function<std::string(uint64_t)> symbol_at)
      : symbol_at_(std::move(symbol_at)) {}

  // `addresses` run innermost first. Unless the code was `interrupted`, they start with the probe
  // itself, which is left out. The result lasts until the next call, and its functions until
  // Forget.
  const KernelStack& Name(std::span<const uint64_t> addresses, bool interrupted);

  // Modules come and go, so answers are not kept for ever.
  void Forget() { functions_.clear(); }

 private:
  std::function<std::string(uint64_t)> symbol_at_;
  absl::node_hash_map<uint64_t, KernelFunction> functions_;
  KernelStack stack_;
};

}  // namespace perfd
