#include "daemon/object/index_job.h"

#include <fmt/core.h>

#include "base/file.h"
#include "base/text.h"

namespace perfd {
namespace {

constexpr size_t kMostBlocks = 1 << 17;  // 2 GB of code

absl::Status AsStatus(const std::string& problem) {
  constexpr size_t kMostBytes = 400;
  return problem.empty() ? absl::OkStatus()
                         : absl::DataLossError(Printable(problem.substr(0, kMostBytes)));
}

}  // namespace

IndexJob::IndexJob(const IndexFolder& folder, std::string name, std::shared_ptr<NameIndex> index,
                   const std::vector<LoadSegment>& segments)
    : folder_(folder), name_(std::move(name)), index_(std::move(index)) {
  for (const LoadSegment& segment : segments) {
    if (!segment.executable || segment.size_bytes == 0) continue;
    const uint64_t first = segment.offset / NameBlock::kBytes;
    const uint64_t last = (segment.offset + segment.size_bytes - 1) / NameBlock::kBytes;
    for (uint64_t block = first; block <= last && block < kMostBlocks; ++block) {
      if (!index_->Has(block)) others_.insert(block);
    }
  }
}

void IndexJob::Hurry(uint64_t offset) {
  if (auto block = others_.extract(offset / NameBlock::kBytes)) hurried_.insert(std::move(block));
}

absl::Status IndexJob::Unpack(HelperProcess& helper, const HelperFile& file) {
  PERFD_ASSIGN(const UnpackRequest::Reply reply, helper.Ask(file, UnpackRequest{unpacked_bytes_}));
  PERFD_TRY(AsStatus(reply.problem));
  unpacked_ = reply.bytes.empty();
  if (unpacked_) return absl::OkStatus();
  if (!scratch_) {
    PERFD_ASSIGN(scratch_, folder_.MakeScratchFile(reply.total_bytes));
    total_bytes_ = reply.total_bytes;
  }
  unpacked_bytes_ += reply.bytes.size();
  if (unpacked_bytes_ > total_bytes_)
    return absl::DataLossError("the helper's answer is malformed");
  return WriteAll(scratch_.get(), reply.bytes);
}

absl::StatusOr<bool> IndexJob::Step(HelperProcess& helper, HelperFile file) {
  std::set<uint64_t>& blocks = hurried_.empty() ? others_ : hurried_;
  if (blocks.empty()) return true;
  if (!unpacked_) {
    PERFD_TRY(Unpack(helper, file));
    return false;
  }
  file.find = [this, find = file.find](const FileQuery& query) {
    if (query.kind != FileQuery::Kind::kUnpacked) return find(query);
    return Open(fmt::format("/proc/self/fd/{}", scratch_.get()))
        .value_or(UniqueFd());  // to read only
  };
  const uint64_t number = *blocks.begin();
  PERFD_TRY(folder_.MakeRoomFor(name_));
  PERFD_ASSIGN(const NameBlock block, helper.Ask(file, NameBlockRequest{number}));
  PERFD_TRY(AsStatus(block.problem));
  PERFD_TRY(index_->Add(number, block));
  blocks.erase(number);
  return hurried_.empty() && others_.empty();
}

}  // namespace perfd
