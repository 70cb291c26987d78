// Asks the kernel what a process's descriptor is. It takes none of the process's locks.
#pragma once

#include <memory>
#include <optional>

#include "base/owner.h"
#include "bpf/records.h"

namespace perfd {

// It keeps the probe loaded. With none, it has no answers.
struct DescriptorProbe {
  UniqueFd program;
  UniqueFd question;
};

class Descriptors {
 public:
  Descriptors(std::shared_ptr<const DescriptorProbe> probe, int32_t pid)
      : probe_(std::move(probe)), pid_(pid) {}

  std::optional<perfd_descriptor> Describe(uint32_t fd);

 private:
  std::shared_ptr<const DescriptorProbe> probe_;
  int32_t pid_;
  UniqueFd link_;
};

}  // namespace perfd
