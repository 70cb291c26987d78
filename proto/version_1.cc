#include "proto/version_1.h"

#include "proto/totals.h"

namespace perfd {
namespace {

// A JIT frame that awaited its name held its process in `entry` and its address in `offset`. The
// name came as a second frame with the same two.
void MoveJitAddressesToTheirTable(size_t first_new_frame, Tables& tables, Batch& batch) {
  for (size_t id = first_new_frame; id < tables.frames.size(); ++id) {
    Frame& frame = tables.frames[id];
    if (frame.kind != FrameKind::kJit || frame.entry == 0) continue;
    const auto address = static_cast<JitAddressId>(tables.jit_addresses.size());
    tables.jit_addresses.push_back({std::exchange(frame.entry, 0), std::exchange(frame.offset, 0)});
    if (frame.function == StringId{}) {
      frame.awaits_name = address;
    } else {
      batch.late_names.push_back({address, static_cast<FrameId>(id)});
    }
  }
}

}  // namespace

void UpgradeFromVersion1(size_t first_new_frame, Tables& tables, Origin& origin, Batch& batch) {
  origin.architecture = "x86_64";
  MoveJitAddressesToTheirTable(first_new_frame, tables, batch);
  if (batch.end_ns != 0) return;
  // Totals were samples in a batch that had no times.
  for (const Sample& sample : std::exchange(batch.samples, {})) {
    batch.totals.push_back(TotalOfPeriods(tables, sample.thread, sample.site, sample.weight_ns,
                                          batch.health.period_ns));
  }
}

}  // namespace perfd
