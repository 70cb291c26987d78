// The rules and names that the helper has found in a file. Files with the same contents share one.
// Thread-safe.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include <absl/container/flat_hash_map.h>

#include "daemon/object/object_store.h"

namespace perfd {

class AnswerCache {
 public:
  struct Size {
    int64_t rules = 0;
    int64_t rule_bytes = 0;
    int64_t names = 0;
    int64_t name_bytes = 0;
  };

  // Nothing if the helper must be asked.
  std::optional<FoundRule> FindRule(uint64_t offset);
  absl::StatusOr<FoundRule> FetchRule(HelperProcess& helper, const HelperFile& self,
                                      uint64_t offset, bool in_caller);
  // Whether all were found.
  bool FindNames(std::span<const uint64_t> offsets, ObjectNames& names,
                 std::vector<uint64_t>& missing);
  void KeepNames(std::span<const uint64_t> offsets, const ObjectNames& names);

  Size size();
  void DropRules();
  void DropNames();

 private:
  std::mutex mutex_;  // never held while a helper works
  absl::flat_hash_map<uint64_t, std::shared_ptr<const RuleBlock>> blocks_;
  absl::flat_hash_map<uint64_t, UnwindRule> inferred_;  // by offset
  absl::flat_hash_map<uint64_t, Location> names_;       // by offset
  Size size_;
};

}  // namespace perfd
