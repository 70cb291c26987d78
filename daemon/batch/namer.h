// Moves a harvest's rows into a segment's tables, and names its native frames on the way. Each
// address is looked up once a segment.
#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "daemon/collect/harvest.h"
#include "daemon/object/object_store.h"

namespace perfd {

class Namer {
 public:
  // Both must outlive this.
  Namer(ObjectStore& objects, TableBuilder& segment) : objects_(objects), segment_(segment) {}

  // Rewrites the ids in the harvest's rows as the segment's.
  void Translate(Harvest& harvest);

 private:
  // A function and those inlined into it: a run of `expansions_`.
  struct Expansion {
    uint32_t first = 0;
    uint32_t count = 0;
  };

  void NameNewAddresses(const Harvest& harvest);
  void NameAddresses(const Code& code, const std::vector<uint64_t>& offsets);
  std::vector<StackId> TranslateStacks(const Harvest& harvest, TableImporter& import);

  ObjectStore& objects_;
  TableBuilder& segment_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, Expansion> named_;  // by code serial, offset
  std::vector<FrameId> expansions_;
};

}  // namespace perfd
