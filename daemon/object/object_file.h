// One open file of code, and whether it is still what it was.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "daemon/object/answer_cache.h"
#include "daemon/object/name_index.h"

namespace perfd {

class ObjectFile : public std::enable_shared_from_this<ObjectFile> {
 public:
  // `root` is null if it is our own.
  ObjectFile(UniqueFd fd, std::string path, std::shared_ptr<UniqueFd> root);

  // Never the same for two files, and never 0.
  uint64_t id() const { return id_; }
  int fd() const { return fd_.get(); }
  const std::string& path() const { return path_; }
  const std::string& build_id() const { return described_.build_id; }
  const std::vector<LoadSegment>& segments() const { return described_.segments; }
  bool has_go() const { return described_.has_go; }
  uint32_t owner() const { return opened_.stx_uid; }
  uint64_t size_bytes() const { return opened_.stx_size; }
  Subject subject() const { return {"file " + std::to_string(id_), path_}; }

  // Whether the file may have been written to since it was opened. It asks no server.
  bool Modified() const;

  struct Indexed {
    std::shared_ptr<NameIndex> checked;  // the latest that it was compared with
    std::shared_ptr<NameIndex> own;
  };
  Indexed indexed();
  void set_indexed(Indexed indexed);

 private:
  friend class ObjectStore;

  absl::StatusOr<DescribeRequest::Reply> Describe(HelperProcess& helper, bool whole) const;
  // Fails if the file has been overwritten in place, as `cp` does, with other contents.
  absl::StatusOr<HelperFile> ForHelper(HelperProcess& helper,
                                       std::span<const std::string> debug_dirs);

  // Remembers a failure that would only happen again.
  absl::Status Fail(absl::Status& remembered, const absl::Status& failure);
  absl::Status Failure(const absl::Status& remembered);

  const uint64_t id_;
  const UniqueFd fd_;
  const std::string path_;
  const std::shared_ptr<UniqueFd> root_;
  struct statx opened_ {};
  std::atomic<int64_t> used_ns_;
  // Set before the file is shared.
  DescribeRequest::Reply described_;
  std::shared_ptr<AnswerCache> answers_ = std::make_shared<AnswerCache>();

  std::mutex mutex_;  // guards the rest; never held while a helper works
  struct statx checked_ {};
  uint64_t helper_key_;
  Indexed indexed_;
  absl::Status rules_failure_;
  absl::Status names_failure_;
};

}  // namespace perfd
