#include "daemon/object/indexer.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "daemon/object/object_file.h"

namespace perfd {
namespace {

constexpr size_t kMostQueued = 16;
constexpr size_t kMostRemembered = 4096;
constexpr size_t kMostHurriedOffsets = 64 << 10;
// The queue holds a file open, which keeps a deleted file's space and a mount busy.
constexpr int64_t kAbandonAfterNs = kHour;
constexpr int64_t kRetryAfterNs = kHour;

// With the owner, one user's file never answers for another's.
std::string IndexNameOf(const ObjectFile& file) {
  return fmt::format("{}-{}-{}", file.owner(), file.size_bytes(), file.build_id().substr(0, 64));
}

}  // namespace

Indexer::Indexer(std::string folder, int64_t most_bytes, HelperPool& digests,
                 std::function<std::unique_ptr<HelperProcess>()> make_builder, Prepare prepare)
    : folder_(std::move(folder), most_bytes),
      digests_(digests),
      make_builder_(std::move(make_builder)),
      prepare_(std::move(prepare)) {}

absl::StatusOr<uint64_t> Indexer::DigestOf(ObjectFile& file, uint64_t seed) {
  return digests_.Use([&](HelperProcess& helper) -> absl::StatusOr<uint64_t> {
    PERFD_ASSIGN(const HelperFile subject, prepare_(helper, file));
    PERFD_ASSIGN(const auto described, helper.Ask(subject, DescribeRequest{seed, true}));
    return described.digest;
  });
}

std::shared_ptr<NameIndex> Indexer::Find(ObjectFile& file) {
  const std::shared_ptr<NameIndex> index = folder_.Open(IndexNameOf(file));
  ObjectFile::Indexed known = file.indexed();
  if (index == nullptr || index == known.checked) return known.own;
  known.checked = index;
  const absl::StatusOr<uint64_t> digest = DigestOf(file, index->identity().seed);
  if (digest.ok() && *digest == index->identity().digest) known.own = index;
  file.set_indexed(known);
  return known.own;
}

absl::Status Indexer::Note(ObjectFile& file, std::span<const uint64_t> offsets, DwarfUse use) {
  if (use == DwarfUse::kNoneOrOpen) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  if (past_.size() > kMostRemembered) past_.clear();
  const std::string name = IndexNameOf(file);
  Past& past = past_[name];
  if (MonotonicNs() - past.failed_ns > kRetryAfterNs) past.failure = absl::OkStatus();
  if (!past.failure.ok() || (use == DwarfUse::kOpened && ++past.openings < 2)) return past.failure;
  auto wanted = std::ranges::find_if(
      queue_, [&](const Wanted& queued) { return IndexNameOf(*queued.file) == name; });
  if (wanted == queue_.end()) {
    if (queue_.size() == kMostQueued) return absl::OkStatus();  // it will be asked for again
    wanted = queue_.insert(queue_.end(), {file.shared_from_this()});
  }
  wanted->asked_ns = MonotonicNs();
  if (wanted->offsets.size() < kMostHurriedOffsets) {
    wanted->offsets.insert(wanted->offsets.end(), offsets.begin(), offsets.end());
  }
  return absl::OkStatus();
}

bool Indexer::Wanted::is_abandoned() const { return MonotonicNs() - asked_ns > kAbandonAfterNs; }

std::optional<std::string> Indexer::next() const {
  const std::lock_guard lock(mutex_);
  return queue_.empty() ? std::nullopt : std::optional(queue_.front().file->path());
}

bool Indexer::has_abandoned() const {
  const std::lock_guard lock(mutex_);
  return !queue_.empty() && queue_.front().is_abandoned();
}

absl::StatusOr<bool> Indexer::Step(const Wanted& wanted) {
  if (wanted.is_abandoned()) return true;
  ObjectFile& file = *wanted.file;
  if (!job_) {
    std::shared_ptr<NameIndex> index = Find(file);
    if (index == nullptr) {
      const uint64_t seed = uint64_t{arc4random()} << 32 | arc4random();
      PERFD_ASSIGN(const uint64_t digest, DigestOf(file, seed));
      PERFD_ASSIGN(index, folder_.Create(IndexNameOf(file), seed, digest));
      file.set_indexed({index, index});
    }
    job_.emplace(folder_, index, file.segments(), file.size_bytes());
  }
  for (const uint64_t offset : wanted.offsets) job_->Hurry(offset);
  PERFD_ASSIGN(HelperFile subject, prepare_(*builder_, file));
  return job_->Step(*builder_, std::move(subject));
}

void Indexer::EndJob(const absl::Status& outcome) {
  job_.reset();
  std::unique_lock lock(mutex_);
  const Wanted ended = std::move(queue_.front());  // closing it can wait for its file system
  queue_.pop_front();
  Past& past = past_[IndexNameOf(*ended.file)];
  past.failure = outcome;
  past.failed_ns = MonotonicNs();
  const std::unique_ptr<HelperProcess> builder = std::move(builder_);
  ended_.cpu_ns += builder->cpu_ns();
  ended_.failures += builder->usage().failures;
  lock.unlock();
}

void Indexer::Work(int64_t cpu_ns) {
  const std::lock_guard working(work_mutex_);
  std::unique_lock lock(mutex_);
  if (queue_.empty()) return;
  if (builder_ == nullptr) builder_ = make_builder_();
  Wanted& first = queue_.front();
  Wanted wanted{first.file, std::exchange(first.offsets, {}), first.asked_ns};
  lock.unlock();

  absl::StatusOr<bool> done = false;
  {
    const Workers::HelperUse use(*builder_);
    const auto used_ns = [&] { return ClockNs(CLOCK_THREAD_CPUTIME_ID) + builder_->cpu_ns(); };
    const int64_t until_ns = used_ns() + cpu_ns;
    do {
      done = Step(wanted);
      wanted.offsets.clear();
    } while (done.ok() && !*done && used_ns() < until_ns);
  }
  if (!done.ok() || *done) EndJob(done.status());
}

HelperProcess::Usage Indexer::usage() const {
  const std::lock_guard lock(mutex_);
  HelperProcess::Usage usage = builder_ ? builder_->usage() : HelperProcess::Usage{};
  usage.cpu_ns += ended_.cpu_ns;
  usage.failures += ended_.failures;
  return usage;
}

}  // namespace perfd
