#include "daemon/capture/descriptors.h"

#include <unistd.h>

#include <bpf/bpf.h>

namespace perfd {

std::optional<perfd_descriptor> Descriptors::Describe(uint32_t fd) {
  if (probe_ == nullptr) return std::nullopt;
  if (!link_) {
    bpf_iter_link_info scope{};
    scope.task.tid = pid_;
    bpf_link_create_opts options;
    std::memset(&options, 0, sizeof(options));  // libbpf checks its padding too
    options.sz = sizeof(options);
    options.iter_info = &scope;
    options.iter_info_len = sizeof(scope);
    link_ = UniqueFd(bpf_link_create(probe_->program.get(), 0, BPF_TRACE_ITER, &options));
  }
  const uint32_t zero = 0;
  bpf_map_update_elem(probe_->question.get(), &zero, &fd, BPF_ANY);
  const UniqueFd iterator(bpf_iter_create(link_.get()));
  perfd_descriptor answer{};
  if (read(iterator.get(), &answer, sizeof(answer)) != sizeof(answer) || answer.fd != fd) {
    return std::nullopt;
  }
  return answer;
}

}  // namespace perfd
