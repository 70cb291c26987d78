// Names the script frames of stack records, and finds their places among the native frames.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "bpf/records.h"
#include "daemon/runtime/runtime.h"
#include "proto/tables.h"

namespace perfd {

struct PlacedFrame {
  FrameId frame{};
  size_t host = 0;  // it follows this native frame; or precedes them all, if there is no such
};

class Scripts {
 public:
  // `resend` has the probes change every key, and so send all code afresh.
  explicit Scripts(std::function<void()> resend) : resend_(std::move(resend)) {}

  // Takes a perfd_code record.
  void Define(std::span<const std::byte> bytes);

  // Innermost first, as `native` is. `whole` says that the native frames reach their root.
  std::vector<PlacedFrame> Place(const perfd_stack& record, std::span<const perfd_script_frame> raw,
                                 const Interpreter& interpreter,
                                 std::span<const NativeFrame> native, bool whole,
                                 TableBuilder& builder);

  // Call it whenever the builder is replaced.
  void Reset() { frames_.clear(); }

 private:
  // With the pid, so that no process can name another's code.
  using Codes = absl::node_hash_map<std::pair<uint32_t, uint64_t>, ScriptCode>;

  const ScriptCode& CodeOf(uint32_t pid, uint64_t key) const;
  FrameId FrameOf(const ScriptFrame& frame, FrameKind kind, TableBuilder& builder);

  std::function<void()> resend_;
  Codes codes_;
  Codes older_codes_;  // for records from before the keys changed
  size_t code_bytes_ = 0;
  const ScriptCode unknown_;
  std::vector<ScriptFrame> script_;
  absl::flat_hash_map<std::tuple<const ScriptCode*, int32_t, FrameKind>, FrameId> frames_;
};

}  // namespace perfd
