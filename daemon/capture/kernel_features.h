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
};
inline constexpr char kResumeTracepoint[] = "sched_exit_tp";

// Looks once, and remembers.
const KernelFeatures& ProbeKernelFeatures();

}  // namespace perfd
