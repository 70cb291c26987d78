#include "cli/fleet/stack_lookup.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>
#include <fmt/ranges.h>

#include "cli/fleet/columns.h"
#include "cli/fleet/table_definitions.h"
#include "cli/text/labels.h"

namespace perfd {
namespace {

// At 21 bytes each, these are within the 256 KB that a server takes as a query by default.
constexpr size_t kMostIdsInQuery = 10'000;

absl::Status SelectByIds(ClickHouse& server, std::string_view columns, std::string_view table,
                         std::span<const uint64_t> ids,
                         const std::function<void(RowReader&)>& read_row) {
  while (!ids.empty()) {
    const std::span<const uint64_t> some = ids.first(std::min(ids.size(), kMostIdsInQuery));
    PERFD_TRY(server.Select(fmt::format("SELECT id, {} FROM {} WHERE id IN ({}) LIMIT 1 BY id",
                                        columns, server.Table(table), fmt::join(some, ",")),
                            read_row));
    ids = ids.subspan(some.size());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status StackLookup::Fetch(std::span<const uint64_t> stack_ids) {
  std::vector<StoredStack> stored;
  PERFD_TRY(SelectByIds(server_, "cut, frames", kStacksTable, stack_ids, [&](RowReader& row) {
    StoredStack& stack = stored.emplace_back();
    row.Get(stack.id, stack.cut, stack.frame_ids);
  }));
  PERFD_TRY(FetchNewFrames(stored));
  stacks_.clear();
  for (const StoredStack& stack : stored) {
    StackId rows{};
    for (const uint64_t id : stack.frame_ids) {
      const auto frame = frames_.find(id);
      rows = builder_.Add(Stack{rows, frame != frames_.end() ? frame->second : MissingFrame()});
    }
    stacks_[stack.id] = {rows, FromName<Cut>(stack.cut)};
  }
  return absl::OkStatus();
}

FleetStack StackLookup::Get(uint64_t stack_id) {
  const auto found = stacks_.find(stack_id);
  if (found != stacks_.end()) return found->second;
  return {.stack = builder_.Add(Stack{.frame = MissingFrame()})};
}

absl::Status StackLookup::FetchNewFrames(const std::vector<StoredStack>& stacks) {
  absl::flat_hash_set<uint64_t> wanted;
  for (const StoredStack& stack : stacks) {
    for (const uint64_t id : stack.frame_ids) {
      if (!frames_.contains(id)) wanted.insert(id);
    }
  }
  std::vector<uint64_t> ids(wanted.begin(), wanted.end());
  std::ranges::sort(ids);  // so that each query reads one range of the table
  return SelectByIds(server_,
                     "function, named, file, line, module, build_id, entry, kind, role, inlined",
                     kFramesTable, ids, [&](RowReader& row) { ReadFrame(row); });
}

void StackLookup::ReadFrame(RowReader& row) {
  uint64_t id = 0;
  uint8_t named = 0;
  uint8_t inlined = 0;
  std::string function;
  std::string file;
  std::string module;
  std::string build_id;
  std::string kind;
  std::string role;
  Frame frame;
  row.Get(id, function, named, file, frame.line, module, build_id, frame.entry, kind, role,
          inlined);
  if (named != 0) frame.function = builder_.Add(function);
  frame.file = builder_.Add(file);
  frame.module = builder_.Add(Module{builder_.Add(module), builder_.Add(build_id)});
  frame.kind = FromName<FrameKind>(kind);
  frame.role = FromName<FrameRole>(role);
  if (frame.kind == FrameKind::kNative) frame.offset = frame.entry;
  frame.inlined = inlined != 0;
  frames_[id] = builder_.Add(frame);
}

FrameId StackLookup::MissingFrame() {
  incomplete_ = true;
  return builder_.Add(Frame{.function = builder_.Add(kUnknownLabel)});
}

}  // namespace perfd
