#include "object/client/naming.h"

#include <algorithm>
#include <iterator>

#include "object/client/debug_files.h"

namespace perfd {
namespace {

constexpr size_t kOffsetsPerRequest = 1024;  // keeps a reply far below the largest packet

}  // namespace

absl::StatusOr<ObjectNames> AskNames(HelperProcess& helper, const HelperFile& file,
                                     std::span<const uint64_t> offsets,
                                     uint64_t unpack_below_bytes) {
  ObjectNames all;
  do {
    const auto some = offsets.first(std::min(offsets.size(), kOffsetsPerRequest));
    PERFD_ASSIGN(ObjectNames names,
                 helper.Ask(file, NamesRequest{{some.begin(), some.end()}, unpack_below_bytes}));
    if (names.locations.size() != some.size() || names.naming > Naming::kNothing) {
      return absl::DataLossError("the helper's answer is malformed");
    }
    all.build_id = IsBuildId(names.build_id) ? names.build_id : "";
    all.naming = names.naming;
    all.dwarf = std::max(all.dwarf, names.dwarf);
    all.advice = std::move(names.advice);
    std::ranges::move(names.locations, std::back_inserter(all.locations));
    offsets = offsets.subspan(some.size());
  } while (!offsets.empty());
  return all;
}

}  // namespace perfd
