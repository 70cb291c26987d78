// The names and lines of the code that tasks are in.
#pragma once

#include <absl/container/node_hash_map.h>

#include "daemon/tasks/asyncio/chains.h"

namespace perfd::asyncio {

struct NamedFrame {
  const AwaitFrame* frame = nullptr;
  const ScriptCode* code = nullptr;
  uint32_t line = 0;
};

class Codes {
 public:
  // `heap` must outlive this.
  explicit Codes(const Heap& heap) : heap_(heap) {}

  // The result lasts until the next Trim, and no longer than the chain.
  std::vector<NamedFrame> Name(TargetMemory& memory, const Chain& chain);
  void Trim();

 private:
  const ScriptCode& CodeOf(TargetMemory& memory, const AwaitFrame& frame, std::string_view object);

  const Heap& heap_;
  absl::node_hash_map<uint64_t, ScriptCode> codes_;  // by a digest of the object
  size_t bytes_ = 0;
};

}  // namespace perfd::asyncio
