// What the probes have counted of their own work, CPU by CPU.
#pragma once

#include <span>
#include <vector>

#include "bpf/records.h"

namespace perfd {

// Only the fields that count something are filled in.
struct Meters {
  // Probes may be writing to these.
  static Meters CopyOf(std::span<const perfd_meter> live);

  Meters Since(const Meters& earlier) const;
  perfd_meter Sum() const;

  std::vector<perfd_meter> by_cpu;
};

}  // namespace perfd
