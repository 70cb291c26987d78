// Runs the call frame instructions of one entry. libdw starts again from the entry's beginning for
// every address, which takes microseconds a row; one pass takes tens of nanoseconds a row.
#pragma once

#include <functional>
#include <optional>

#include "object/helper/frame_table.h"
#include "object/protocol/unwind_rule.h"

namespace perfd {

// The rules in force over a range of addresses.
struct FrameRow {
  struct Value {
    ValueRule::How how = ValueRule::How::kUnchanged;
    uint8_t source = 0;
    int64_t offset = 0;
    std::string_view expression;
  };

  Value cfa{.how = ValueRule::How::kUndefined};
  std::array<Value, kRegisterCount> registers{};

  // Nothing if it takes a general rule.
  std::optional<UnwindRule> Compact() const;
  GeneralRule General() const;
};

// Visits the rows in order, until one that starts at or after `until` or a bad instruction.
using RowVisitor = std::function<void(uint64_t begin, uint64_t end, const FrameRow&)>;
void RunFrameProgram(const FrameEntry& entry, uint64_t until, const RowVisitor& visit);

}  // namespace perfd
