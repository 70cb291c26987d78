// One file of code, and the answers about it that are worth keeping. Only ObjectStore changes it.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "daemon/object/object_store.h"

namespace perfd {

class ObjectFile : public std::enable_shared_from_this<ObjectFile> {
 public:
  // `root` is null if it is our own.
  ObjectFile(UniqueFd fd, std::string path, std::shared_ptr<UniqueFd> root);

  // Never the same for two files, and never 0.
  uint64_t id() const { return id_; }
  int fd() const { return fd_.get(); }
  const std::string& path() const { return path_; }
  const std::string& build_id() const { return build_id_; }
  Subject subject() const { return {"file " + std::to_string(id_), path_}; }

 private:
  friend class ObjectStore;

  struct Cached {
    int64_t rules = 0;
    int64_t rule_bytes = 0;
    int64_t names = 0;
    int64_t name_bytes = 0;
  };

  // Whether the file has been written to or touched since it was opened. It asks no server.
  bool Modified() const;
  // Fails if the file has been overwritten in place, as `cp` does, with other contents.
  absl::StatusOr<HelperFile> ForHelper(HelperProcess& helper,
                                       std::span<const std::string> debug_dirs);

  // Nothing if the helper must be asked.
  std::optional<FoundRule> CachedRule(uint64_t offset);
  absl::StatusOr<FoundRule> FetchRule(HelperProcess& helper, const HelperFile& self,
                                      uint64_t offset, bool in_caller);
  // Whether all were cached.
  bool CachedNames(std::span<const uint64_t> offsets, ObjectNames& names,
                   std::vector<uint64_t>& missing);
  void KeepNames(std::span<const uint64_t> offsets, const ObjectNames& names);

  // Remembers a failure that would only happen again.
  absl::Status Fail(absl::Status& remembered, const absl::Status& failure);
  absl::Status Failure(const absl::Status& remembered);

  Cached cached();
  void DropRules();
  void DropNames();

  const uint64_t id_;
  const UniqueFd fd_;
  const std::string path_;
  const std::shared_ptr<UniqueFd> root_;
  struct stat opened_ {};
  std::string build_id_;  // set before the file is shared
  std::atomic<int64_t> used_ns_;

  std::mutex mutex_;  // guards the rest; never held while a helper works
  timespec checked_mtime_{};
  uint64_t helper_key_;
  absl::Status rules_failure_;
  absl::Status names_failure_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<const RuleBlock>> blocks_;
  absl::flat_hash_map<uint64_t, UnwindRule> inferred_;  // by offset
  absl::flat_hash_map<uint64_t, Location> names_;       // by offset
  Cached cached_;
};

}  // namespace perfd
