#include "cli/text/overhead.h"

#include <fmt/format.h>

#include "base/units.h"

namespace perfd {

std::string OverheadLabel(TotalNs cost_ns, TotalNs capacity_ns) {
  if (capacity_ns < kSecond) return fmt::format("cost {} of CPU", FormatDuration(cost_ns));
  const double percent = 100.0 * cost_ns / capacity_ns;
  return fmt::format("overhead {:.{}f}%", percent, percent < 0.1 ? 2 : 1);
}

}  // namespace perfd
