// Whether a call comes back. What follows one that does not may be anything, such as data.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "object/helper/binary.h"
#include "object/helper/instruction_set.h"

namespace perfd {

class Callees {
 public:
  enum class Returns : uint8_t {
    kNever,
    kYes,     // its code, in this file, has a way out
    kUnseen,  // it is in another file, or behind a pointer
  };

  explicit Callees(Binary& binary) : binary_(binary) {}

  Returns Of(const CodeStep& call) { return Of(call, 0); }

 private:
  Returns Of(const CodeStep& call, int depth);
  Returns Judge(const CodeStep& call, int depth);
  Returns Search(uint64_t entry, int depth);

  Binary& binary_;
  absl::flat_hash_map<uint64_t, Returns> known_;  // by the address of a callee, or of its pointer
};

}  // namespace perfd
