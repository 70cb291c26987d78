// Unwinds a record's user stack with what is known, and asks for what is not. Never waits.
#pragma once

#include <vector>

#include "daemon/collect/stack_record.h"
#include "daemon/object/cached_rules.h"
#include "daemon/process/process_table.h"

namespace perfd {

struct UserStack {
  std::vector<NativeFrame> frames;  // innermost first
  Cut cut{};                        // kStalled unless `readiness` is done
  Readiness readiness;
};

class UserStackReader {
 public:
  // Both must outlive this.
  UserStackReader(Background& background, ProcessTable& processes)
      : processes_(processes), rules_(background) {}

  // The result lasts until the next call, or until the image changes.
  const UserStack& Read(const StackRecord& record, const Image& image);
  // Call it now and then.
  void ForgetFailures() { rules_.ForgetFailures(); }

 private:
  bool TryToRead(const StackRecord& record, const Image& image);

  ProcessTable& processes_;
  CachedRules rules_;
  Unwinder unwinder_{rules_};
  UserStack stack_;
};

}  // namespace perfd
