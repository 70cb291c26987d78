#include "daemon/capture/kernel_features.h"

#include <sys/utsname.h>

#include <algorithm>
#include <span>

#include <bpf/btf.h>

#include "base/file.h"

namespace perfd {
namespace {

constexpr KernelNeed kBtf{"CONFIG_DEBUG_INFO_BTF"};
constexpr KernelNeed kResumeHook{"CONFIG_KPROBE_EVENTS (before Linux 6.16)"};
constexpr KernelNeed kNeeds[] = {
    {"CONFIG_BPF_SYSCALL", "task_struct", "bpf_storage"},
    {"CONFIG_BPF_JIT", "bpf_jit_binary_alloc"},
    {"CONFIG_BPF_EVENTS", "bpf_probe_register"},
    {"CONFIG_PERF_EVENTS", "task_struct", "perf_event_list"},
    {"CONFIG_SCHED_INFO", "sched_info", "run_delay"},
    {"CONFIG_CGROUP_SCHED", "task_struct", "sched_task_group"},
    {"CONFIG_SECCOMP_FILTER", "seccomp_filter", "prog"},
    {"CONFIG_KALLSYMS", "kallsyms_lookup_name"},
    {"CONFIG_UPROBE_EVENTS", "trace_uprobe", "consumer",
     "there are no marks, span functions or call counts"},
    {"CONFIG_CFS_BANDWIDTH", "cfs_bandwidth", "quota", "throttling is not told from other waits"},
    {"CONFIG_TASK_IO_ACCOUNTING", "task_io_accounting", "read_bytes",
     "bytes read and written are not counted"}};

bool HasPerfSource(const std::string& name) {
  return access(("/sys/bus/event_source/devices/" + name).c_str(), F_OK) == 0;
}

// The compiler gives the function a suffix, such as ".isra.0".
std::string FindFinishTaskSwitch() {
  const std::string symbols = ReadFile("/proc/kallsyms", 256 << 20).value_or("");
  constexpr std::string_view kName = " finish_task_switch";
  for (size_t at = 0; (at = symbols.find(kName, at)) != std::string::npos; ++at) {
    std::string name = symbols.substr(at + 1, symbols.find('\n', at) - at - 1);
    if (!name.ends_with(".cold")) return name;
  }
  return "";
}

// Not by btf__find_str, which builds an index of 14 MB that the heap then keeps.
bool HasMember(const btf* types, const char* structure, std::string_view name) {
  const int id = btf__find_by_name_kind(types, structure, BTF_KIND_STRUCT);
  if (id <= 0) return false;
  const btf_type* type = btf__type_by_id(types, id);
  return std::ranges::any_of(
      std::span(btf_members(type), btf_vlen(type)),
      [&](const btf_member& it) { return btf__name_by_offset(types, it.name_off) == name; });
}

std::vector<const KernelNeed*> FindMissing(const btf* types, const KernelFeatures& features) {
  if (types == nullptr) return {&kBtf};
  std::vector<const KernelNeed*> missing;
  for (const KernelNeed& need : kNeeds) {
    const bool found = need.member.empty()
                           ? btf__find_by_name_kind(types, need.name, BTF_KIND_FUNC) > 0
                           : HasMember(types, need.name, need.member);
    if (!found) missing.push_back(&need);
  }
  if (features.resume_hook.empty()) missing.push_back(&kResumeHook);
  return missing;
}

KernelFeatures LookAtKernel() {
  utsname system{};
  uname(&system);
  KernelFeatures features{
      .release = system.release, .version = system.version, .uprobes = HasPerfSource("uprobe")};
  const Owned<btf, btf__free> types(btf__parse_raw("/sys/kernel/btf/vmlinux"));
  features.btf = types != nullptr;
  const auto has = [&](const char* name, uint32_t kind) {
    return features.btf && btf__find_by_name_kind(types.get(), name, kind) > 0;
  };
  // The links are older than this function, but at first they saw only one thread of a process.
  features.uprobe_sets = has("uprobe_unregister_sync", BTF_KIND_FUNC);
  features.hardened_usercopy =
      has("__check_object_size", BTF_KIND_FUNC) &&
      ReadFile("/proc/cmdline").value_or("").find("hardened_usercopy=off") == std::string::npos;
  features.sleepers_stay_queued =
      features.btf && HasMember(types.get(), "sched_entity", "sched_delayed");
  if (has("btf_trace_sched_exit_tp", BTF_KIND_TYPEDEF)) {
    features.resume_hook = kResumeTracepoint;
  } else if (HasPerfSource("kprobe")) {
    features.resume_hook = FindFinishTaskSwitch();
  }
  features.missing = FindMissing(types.get(), features);
  features.dynamic_pointers = has("bpf_dynptr_kern", BTF_KIND_STRUCT);
  return features;
}

}  // namespace

const KernelFeatures& ProbeKernelFeatures() {
  static const KernelFeatures kFeatures = LookAtKernel();
  return kFeatures;
}

}  // namespace perfd
