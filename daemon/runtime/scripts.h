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

// A record's script frames, in their places among its native frames.
struct ScriptStack {
  FrameKind kind{};
  // Innermost first. Each has its code and its host: it follows that native frame, or precedes them
  // all if there is no such.
  std::vector<ScriptFrame> frames;
  std::vector<Showing> showing;  // of each native frame
};

class Scripts {
 public:
  // `resend` has the probes change every key, and so send all code afresh.
  explicit Scripts(std::function<void()> resend) : resend_(std::move(resend)) {}

  // Takes a perfd_code record.
  void Define(std::span<const std::byte> bytes);

  // The frames that the walker sent, unless it read this process as another of its program, with
  // another interpreter. Their code lasts until the next Define.
  void Name(const perfd_stack& record, std::span<const perfd_script_frame> raw,
            const Interpreter& interpreter, std::vector<ScriptFrame>& frames) const;

  // `whole` says that the native frames reach their root, and `all_frames` that the script's do.
  static void Place(const Interpreter& interpreter, std::span<const NativeFrame> native, bool whole,
                    bool all_frames, ScriptStack& stack);

  FrameId FrameOf(const ScriptFrame& frame, FrameKind kind, TableBuilder& builder);

  // Call it whenever the builder is replaced.
  void Reset() { frames_.clear(); }

 private:
  // With the pid, so that no process can name another's code.
  using Codes = absl::node_hash_map<std::pair<uint32_t, uint64_t>, ScriptCode>;

  const ScriptCode& CodeOf(uint32_t pid, uint64_t key) const;

  std::function<void()> resend_;
  Codes codes_;
  Codes older_codes_;  // for records from before the keys changed
  size_t code_bytes_ = 0;
  // By the code's serial, the line, and the rest of the frame.
  absl::flat_hash_map<std::tuple<uint64_t, uint32_t, FrameKind, bool>, FrameId> frames_;
};

}  // namespace perfd
