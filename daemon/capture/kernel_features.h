#pragma once

#include <string>

namespace perfd {

// What the kernel offers, found by looking and not by its version.
struct KernelFeatures {
  std::string release;
  bool btf = false;
  // kResumeTracepoint, or else the function to put a kprobe on; empty if there is neither.
  std::string resume_hook;
  bool uprobes = false;
  bool uprobe_sets = false;  // many on one link, for all the threads of one process
};
inline constexpr char kResumeTracepoint[] = "sched_exit_tp";

// Looks once, and remembers.
const KernelFeatures& ProbeKernelFeatures();

}  // namespace perfd
