// The parts of a perfd_stack record, where they lie.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "bpf/records.h"
#include "daemon/unwind/unwinder.h"

namespace perfd {

struct StackRecord {
  explicit StackRecord(std::span<const std::byte> bytes);

  bool Has(perfd_flags flag) const { return (head.header.flags & flag) != 0; }
  // It has only its weight.
  bool bare() const { return Has(PERFD_STACK_LOST) || Has(PERFD_OUTSIDE_SPANS); }

  const perfd_stack& head;
  // Empty if the stack was lost.
  std::span<const uint64_t> kernel;
  std::string_view text;
  std::span<const perfd_script_frame> script;
  UserContext user;
};

}  // namespace perfd
