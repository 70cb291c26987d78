// Why threads waited for a CPU: who had it, or which limit held them back.
#pragma once

#include <span>

#include "cli/analysis/aggregate.h"
#include "cli/analysis/charge.h"

namespace perfd {

struct Rival {
  enum class Kind : uint8_t { kQuota, kOwnThreads, kProgram, kOutOfScope };
  Kind kind{};
  StringId program{};  // with kProgram

  auto operator<=>(const Rival&) const = default;  // NOLINT(modernize-use-nullptr): no pointer
};
using Rivals = std::vector<TimeByKey<Rival>::Entry>;  // the largest share first

// With a log, from who was on the CPU that each wait was for. Otherwise from who used the machine.
Rivals FindRivals(const Profile& profile, const Schedule* schedule,
                  const std::vector<Charge>& charges, std::span<const CpuWait> waits);

}  // namespace perfd
