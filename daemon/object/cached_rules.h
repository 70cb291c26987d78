// A view of the store for an unwinder that must not wait. A rule that is not cached is asked for in
// the background, and meanwhile RuleAt fails. Not thread-safe.
#pragma once

#include <optional>

#include <absl/container/flat_hash_map.h>

#include "daemon/object/background.h"

namespace perfd {

class CachedRules : public ObjectStore {
 public:
  // The first rule that was not there.
  struct Miss {
    const ObjectFile* file = nullptr;
    uint64_t offset = 0;
    Readiness readiness;
  };

  // `background` must outlive this.
  explicit CachedRules(Background& background)
      : ObjectStore(background.objects()), background_(background) {}

  absl::StatusOr<FoundRule> RuleAt(ObjectFile& file, uint64_t offset, bool in_caller) override;

  // Since the last call.
  std::optional<Miss> TakeMiss() { return std::exchange(miss_, std::nullopt); }
  // Drops the requests that are done, so that those which failed are made again.
  void ForgetFailures();

 private:
  Background& background_;
  absl::flat_hash_map<uint64_t, Pending<absl::Status>> requests_;  // one for each file, by its id
  std::optional<Miss> miss_;
};

}  // namespace perfd
