// What several runs of one job used, how far to trust that, and what to ask a scheduler for.
#pragma once

#include <string>
#include <vector>

#include "cli/jobs/job_runner.h"

namespace perfd {

struct JobSummary {
  // At least one run.
  JobSummary(std::vector<JobUsage> usages, int allowed_cores);

  double Deviation(int64_t JobUsage::*field) const;  // the standard one; 0 for a single run
  double cores_used() const;
  double cpu_efficiency() const { return cores_used() / cores; }
  int SuggestedCores() const;
  int64_t SuggestedMemoryBytes() const;
  // Its own threads queued for its CPUs, so it might use more.
  bool IsShortOfCores() const;
  std::vector<std::string> Warnings() const;

  std::vector<JobUsage> runs;
  int cores;
  JobUsage mean;
};

enum class Quantity : uint8_t { kTime, kSize, kCount };

struct UsageField {
  int64_t JobUsage::*member;
  std::string_view key;  // in JSON
  std::string_view label;
  Quantity quantity;
  bool needs_probes = false;
};

inline constexpr UsageField kUsageFields[] = {
    {&JobUsage::wall_ns, "wall_ns", "wall time", Quantity::kTime},
    {&JobUsage::user_ns, "user_ns", "user CPU", Quantity::kTime},
    {&JobUsage::system_ns, "system_ns", "system CPU", Quantity::kTime},
    {&JobUsage::running_ns, "running_ns", "threads running", Quantity::kTime, true},
    {&JobUsage::runnable_ns, "runnable_ns", "threads runnable", Quantity::kTime, true},
    {&JobUsage::blocked_ns, "blocked_ns", "threads blocked", Quantity::kTime, true},
    {&JobUsage::displaced_ns, "displaced_ns", "CPU lost to other work", Quantity::kTime},
    {&JobUsage::peak_rss_bytes, "peak_rss_bytes", "peak memory, all processes", Quantity::kSize},
    {&JobUsage::largest_rss_bytes, "largest_rss_bytes", "largest process", Quantity::kSize},
    {&JobUsage::read_bytes, "read_bytes", "read from storage", Quantity::kSize},
    {&JobUsage::written_bytes, "written_bytes", "written to storage", Quantity::kSize},
    {&JobUsage::voluntary_switches, "voluntary_switches", "switches to wait", Quantity::kCount},
    {&JobUsage::involuntary_switches, "involuntary_switches", "preemptions", Quantity::kCount},
    {&JobUsage::minor_faults, "minor_faults", "minor page faults", Quantity::kCount},
    {&JobUsage::major_faults, "major_faults", "major page faults", Quantity::kCount},
};

}  // namespace perfd
