#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/owner.h"
#include "base/status.h"

namespace perfd {

// Where a recording goes. It is made under another name, so that a capture that cannot start
// leaves earlier recordings as they were. "-", a device, a pipe or a link is written in place.
class RecordingFile {
 public:
  static absl::StatusOr<std::unique_ptr<RecordingFile>> Create(const std::string& path);
  RecordingFile(const RecordingFile&) = delete;
  RecordingFile& operator=(const RecordingFile&) = delete;
  ~RecordingFile();

  // Only a file that was made here.
  void GiveTo(uid_t uid, gid_t gid) const;
  // Takes its real name; a file of that name becomes PATH.old. The first Append does it too.
  absl::Status Publish();
  absl::Status Append(std::string_view bytes);
  int64_t size_bytes() const { return size_bytes_; }

 private:
  explicit RecordingFile(std::string path) : path_(std::move(path)) {}

  std::string path_;
  std::string draft_path_;  // empty once published
  UniqueFd fd_;
  int64_t size_bytes_ = 0;
};

}  // namespace perfd
