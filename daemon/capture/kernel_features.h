#pragma once

#include <string>

namespace perfd {

// What the kernel offers, found by looking, since distributions backport much.
struct KernelFeatures {
  std::string release;
  std::string version;  // as `uname -v` gives it
  bool btf = false;
  // kResumeTracepoint, or else the function to put a kprobe on; empty if there is neither.
  std::string resume_hook;
  bool uprobes = false;
  bool uprobe_sets = false;  // many on one link, for all the threads of one process
  bool hardened_usercopy = false;
  bool sleepers_stay_queued = false;  // for a while, as from Linux 6.12
};
inline constexpr char kResumeTracepoint[] = "sched_exit_tp";

// Looks once, and remembers.
const KernelFeatures& ProbeKernelFeatures();

}  // namespace perfd
