#pragma once

#include <vector>

#include "proto/tables.h"

namespace perfd {

// Gives JIT frames the names that came later. The first name of an address holds.
class LateNamer : public TableImporter {
 public:
  // If `final`, frames that still have no name give up their addresses, and so become equal.
  LateNamer(const Tables& from, TableBuilder& to, const std::vector<LateName>& names, bool final)
      : TableImporter(from, to), named_(from.jit_addresses.size()), final_(final) {
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
      named_[Index(name->address)] = name->frame;
    }
    named_[0] = {};
  }

 private:
  using TableImporter::Imported;

  Frame Imported(Frame row) override {
    if (const FrameId name = named_[Index(row.awaits_name)]; name != FrameId{}) row = from()[name];
    if (final_) row.awaits_name = {};
    return TableImporter::Imported(row);
  }

  std::vector<FrameId> named_;  // by address
  bool final_;
};

}  // namespace perfd
