// Reads one program's DWARF into its NameIndex, in steps of some milliseconds. Compressed DWARF is
// first unpacked into a scratch file, so that the helper needs little memory. Not thread-safe.
#pragma once

#include <set>

#include "daemon/object/index_folder.h"
#include "object/client/helper_process.h"

namespace perfd {

class IndexJob {
 public:
  // `folder` must outlive this.
  IndexJob(IndexFolder& folder, std::shared_ptr<NameIndex> index,
           std::span<const LoadSegment> segments, uint64_t file_bytes);

  // Has the block of this offset read ahead of the others.
  void Hurry(uint64_t offset);
  // True once the index is whole. The helper must be the same each time, and do nothing else.
  absl::StatusOr<bool> Step(HelperProcess& helper, HelperFile file);

 private:
  absl::Status Unpack(HelperProcess& helper, const HelperFile& file);

  IndexFolder& folder_;
  const std::shared_ptr<NameIndex> index_;
  std::set<uint64_t> hurried_;
  std::set<uint64_t> others_;
  UniqueFd scratch_;
  uint64_t unpacked_bytes_ = 0;
  uint64_t total_bytes_ = 0;
  bool unpacked_ = false;
};

}  // namespace perfd
