#include "daemon/capture/uprobes.h"

#include <sys/syscall.h>

#include <string>

#include <bpf/libbpf.h>

#include "daemon/capture/kernel_features.h"

namespace perfd {
namespace {

// BPF_TRACE_UPROBE_MULTI and its part of bpf_attr, which are newer than Debian 12's headers.
constexpr uint32_t kUprobeMulti = 48;
struct UprobeMultiAttributes {
  int32_t program_fd = 0;
  uint32_t target_fd = 0;
  uint32_t attach_type = kUprobeMulti;
  uint32_t link_flags = 0;
  const char* path = nullptr;
  const uint64_t* offsets = nullptr;
  const uint64_t* semaphore_offsets = nullptr;
  const uint64_t* cookies = nullptr;
  uint32_t count = 0;
  uint32_t flags = 0;
  int32_t pid = 0;
  uint32_t unused = 0;
};

}  // namespace

void Uprobes::Detach::operator()(bpf_link* link) const { bpf_link__destroy(link); }

void Uprobes::Prepare(bpf_program* program) {
  if (!ProbeKernelFeatures().uprobe_sets) return;
  bpf_program__set_expected_attach_type(program, static_cast<bpf_attach_type>(kUprobeMulti));
}

absl::StatusOr<Uprobes> Uprobes::Attach(const bpf_program* program, int32_t pid, int file_fd,
                                        const Places& places) {
  const std::string path = "/proc/self/fd/" + std::to_string(file_fd);
  Uprobes uprobes;
  if (ProbeKernelFeatures().uprobe_sets) {
    const UprobeMultiAttributes attributes{.program_fd = bpf_program__fd(program),
                                           .path = path.c_str(),
                                           .offsets = places.offsets.data(),
                                           .cookies = places.cookies.data(),
                                           .count = static_cast<uint32_t>(places.offsets.size()),
                                           .pid = pid};
    uprobes.all_.reset(syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes)));
    if (!uprobes.all_) return ErrnoError("the kernel refused a uprobe");
    return uprobes;
  }
  for (size_t i = 0; i < places.offsets.size(); ++i) {
    const bpf_uprobe_opts with{.sz = sizeof(with), .bpf_cookie = places.cookies[i]};
    if (!uprobes.one_each_.emplace_back(bpf_program__attach_uprobe_opts(
            program, pid, path.c_str(), places.offsets[i], &with))) {
      return ErrnoError("the kernel refused a uprobe");
    }
  }
  return uprobes;
}

}  // namespace perfd
