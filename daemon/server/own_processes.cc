#include "daemon/server/own_processes.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/file.h"

namespace perfd {
namespace {

// A user earns a second of CPU in this many, and can save up for 20 s of it.
constexpr int64_t kSecondsForOne = 30;
constexpr int64_t kLongestDebtNs = kSecondsForOne * 20 * kSecond;

absl::Status OnlyForMembers(std::string_view what) {
  return absl::PermissionDeniedError(
      fmt::format("{} is only for root and the daemon's group; leave it out", what));
}

// The probes would ignore it, but an empty recording would not say why.
absl::Status CheckLooksOwn(int32_t pid, const Owner& owner) {
  const std::string status = ReadFile(fmt::format("/proc/{}/status", pid)).value_or("");
  if (status.find(fmt::format("\nUid:\t{0}\t{0}\t{0}\t", owner.uid)) != status.npos &&
      status.find(fmt::format("\nGid:\t{0}\t{0}\t{0}\t", owner.gid)) != status.npos) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(fmt::format(
      "no process of yours has pid {}; give one that has your user and group, or use sudo", pid));
}

}  // namespace

absl::Status ConfineToOwner(const Caller& caller, CaptureOptions& options) {
  if (!caller.owner) return absl::OkStatus();
  const CaptureOptions usual;
  if (options.max_overhead_percent > usual.max_overhead_percent) {
    return OnlyForMembers(fmt::format("--max-overhead above {}", usual.max_overhead_percent));
  }
  if (options.max_stack_bytes > usual.max_stack_bytes) {
    return OnlyForMembers("--max-stack above " + FormatSize(usual.max_stack_bytes));
  }
  if (options.isolated_cpus) return OnlyForMembers("--isolated-cpus");
  if (!options.events.empty()) return OnlyForMembers("--event");
  if (options.probes_functions()) return OnlyForMembers("--span-function or --count-calls");
  for (const int32_t pid : options.pids) PERFD_TRY(CheckLooksOwn(pid, *caller.owner));
  options.expected_files.clear();  // the daemon would open them with its own rights
  options.owner = caller.owner;
  if (options.arguments.any()) options.arguments = {.uid = caller.owner->uid};
  return absl::OkStatus();
}

absl::Status Allowances::Check(uint32_t uid, int64_t now_ns) {
  const std::lock_guard lock(mutex_);
  std::erase_if(repaid_ns_, [&](const auto& entry) { return entry.second <= now_ns; });
  const auto found = repaid_ns_.find(uid);
  const int64_t wait_ns = found == repaid_ns_.end() ? 0 : found->second - now_ns - kLongestDebtNs;
  if (wait_ns <= 0) return absl::OkStatus();
  return absl::ResourceExhaustedError(fmt::format(
      "you have used your share of the daemon's time; try again in {}", FormatDuration(wait_ns)));
}

void Allowances::Charge(uint32_t uid, int64_t cpu_ns, int64_t now_ns) {
  const std::lock_guard lock(mutex_);
  int64_t& repaid_ns = repaid_ns_[uid];
  repaid_ns = std::max(repaid_ns, now_ns) + kSecondsForOne * cpu_ns;
}

}  // namespace perfd
