// Fetches stacks and their frames from the fleet, by id, into a recording's tables.
#pragma once

#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "cli/fleet/clickhouse.h"
#include "proto/tables.h"

namespace perfd {

struct FleetStack {
  StackId stack{};
  Cut cut{};
};

class StackLookup {
 public:
  // Both must outlive it.
  StackLookup(ClickHouse& server, TableBuilder& builder) : server_(server), builder_(builder) {}

  // Replaces the stacks of the call before. Frames are remembered.
  absl::Status Fetch(std::span<const uint64_t> stack_ids);
  // An "[unknown]" frame stands for a stack or frame that the fleet lacks.
  FleetStack Get(uint64_t stack_id);
  // Whether that has happened.
  bool incomplete() const { return incomplete_; }

 private:
  struct StoredStack {
    uint64_t id = 0;
    std::string cut;
    std::vector<uint64_t> frame_ids;
  };

  absl::Status FetchNewFrames(const std::vector<StoredStack>& stacks);
  void ReadFrame(RowReader& row);
  FrameId MissingFrame();

  ClickHouse& server_;
  TableBuilder& builder_;
  absl::flat_hash_map<uint64_t, FleetStack> stacks_;
  absl::flat_hash_map<uint64_t, FrameId> frames_;
  bool incomplete_ = false;
};

}  // namespace perfd
