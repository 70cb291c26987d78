#include "daemon/runtime/live_runtime.h"

#include <algorithm>

#include <absl/hash/hash.h>

#include "base/units.h"

namespace perfd {

Question ThreadNameQuestion(uint32_t kind, const perfd_header& header, uint64_t hint) {
  constexpr uint64_t kRereadNs = 10 * kSecond;
  const std::string_view name(header.thread_name, sizeof(header.thread_name));
  return {kind, header.serial, absl::HashOf(name, header.time_ns / kRereadNs),
          hint, /*scope=*/0,   static_cast<int32_t>(header.tid)};
}

std::string PlausibleName(std::string text) {
  const auto is_control = [](unsigned char c) { return c < ' '; };
  if (std::ranges::any_of(text, is_control)) text.clear();
  return text;
}

}  // namespace perfd
