#include "daemon/object/index_job.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"

namespace perfd {
namespace {

constexpr size_t kMostBlocks = 1 << 17;  // 2 GB of code
constexpr size_t kMostCodeSegments = 64;
// The page cache keeps what one write gives as one piece, and the helper maps all of a piece to
// read any of it.
constexpr size_t kWrittenAtOnceBytes = 32 << 10;

absl::Status AsStatus(const std::string& problem) {
  constexpr size_t kMostBytes = 400;
  return problem.empty() ? absl::OkStatus()
                         : absl::DataLossError(Printable(problem.substr(0, kMostBytes)));
}

}  // namespace

IndexJob::IndexJob(IndexFolder& folder, std::shared_ptr<NameIndex> index,
                   std::span<const LoadSegment> segments, uint64_t file_bytes)
    : folder_(folder), index_(std::move(index)) {
  segments = segments.first(std::min(segments.size(), kMostCodeSegments));
  for (uint64_t block = 0; block < kMostBlocks && block * NameBlock::kBytes < file_bytes; ++block) {
    const auto has_code_there = [begin = block * NameBlock::kBytes](const LoadSegment& segment) {
      return segment.executable && segment.offset < begin + NameBlock::kBytes &&
             begin < segment.offset + segment.size_bytes;
    };
    if (!index_->Has(block) && std::ranges::any_of(segments, has_code_there)) others_.insert(block);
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
  for (size_t at = 0; at < reply.bytes.size(); at += kWrittenAtOnceBytes) {
    PERFD_TRY(
        WriteAll(scratch_.get(), std::string_view(reply.bytes).substr(at, kWrittenAtOnceBytes)));
  }
  return absl::OkStatus();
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
  PERFD_TRY(folder_.MakeRoom());
  PERFD_ASSIGN(const NameBlock block, helper.Ask(file, NameBlockRequest{number}));
  PERFD_TRY(AsStatus(block.problem));
  PERFD_TRY(index_->Add(number, block));
  blocks.erase(number);
  return hurried_.empty() && others_.empty();
}

}  // namespace perfd
