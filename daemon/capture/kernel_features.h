#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perfd {

// An option of the kernel's build that perfd uses, and how to tell that it is set.
struct KernelNeed {
  std::string_view option;
  const char* name;  // of a function in its BTF, or of the structure that has `member`
  std::string_view member;
  std::string_view lacking;  // what does not work without it; empty if nothing works

  bool is_essential() const { return lacking.empty(); }
  std::string_view without_it() const {
    return is_essential() ? "nothing can be captured" : lacking;
  }
};

// What the kernel offers, found by looking, since distributions backport much.
struct KernelFeatures {
  std::string release;
  std::string version;  // as `uname -v` gives it
  bool btf = false;
  // kResumeTracepoint, or else the function to put a kprobe on; empty if there is neither.
  std::string resume_hook;
  std::vector<const KernelNeed*> missing;
  bool dynamic_pointers = false;  // the newest feature of BPF that the probes need
  bool uprobes = false;
  bool uprobe_sets = false;  // many on one link, for all the threads of one process
  bool hardened_usercopy = false;
  bool sleepers_stay_queued = false;  // for a while, as from Linux 6.12
};
inline constexpr char kResumeTracepoint[] = "sched_exit_tp";

// Looks once, and remembers.
const KernelFeatures& ProbeKernelFeatures();

}  // namespace perfd
