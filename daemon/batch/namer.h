// Moves a raw batch's rows into a segment's tables, and names its native frames on the way. Each
// address is looked up once a segment.
#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "daemon/collect/raw_batch.h"
#include "daemon/object/background.h"
#include "daemon/process/pods.h"

namespace perfd {

class Namer {
 public:
  // Both must outlive this.
  Namer(Background& background, TableBuilder& segment, Thrift thrift)
      : background_(background), segment_(segment), thrift_(thrift) {}

  // Rewrites the ids in the raw batch's rows as the segment's. It waits for files to be read, but
  // not for one that has stalled: that one's frames go unnamed in this batch only.
  void Translate(RawBatch& raw);

 private:
  // A function and those inlined into it: a run of `expansions_`.
  struct Expansion {
    uint32_t first = 0;
    uint32_t count = 0;
  };

  // The addresses of one file that the segment has yet to name.
  struct Request {
    const Code* code = nullptr;
    std::vector<uint64_t> offsets;
    Pending<ObjectNames> names;  // none if the file could not be opened
  };

  // Has names for the tables' frames while it calls `translate`. Stalls are noted in `raw`.
  void WithNames(const RawTables& tables, RawBatch& raw, const std::function<void()>& translate);
  std::vector<Request> AskForNames(const RawTables& raw);
  void AddNames(const Request& request, ObjectNames names);
  void TranslateRows(RawBatch& raw);
  void TranslateRows(RawTasks& tasks, ProcessId process);
  std::vector<StackId> TranslateStacks(const RawTables& raw, TableImporter& import);

  Background& background_;
  TableBuilder& segment_;
  const Thrift thrift_;
  PodNames pods_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, Expansion> named_;  // by code serial, offset
  std::vector<FrameId> expansions_;
};

}  // namespace perfd
