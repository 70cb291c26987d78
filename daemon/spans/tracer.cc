#include "daemon/spans/tracer.h"

#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "daemon/object/object_file.h"
#include "daemon/spans/probed_file.h"

namespace perfd {
namespace {

constexpr size_t kMostLinks = 1024;
constexpr size_t kRemovers = 32;
constexpr size_t kMostRequests = 100'000;
constexpr size_t kMostNotices = 32;

bool HasExited(const UniqueFd& pidfd) {
  pollfd exited{pidfd.get(), POLLIN};
  return !pidfd || poll(&exited, 1, 0) > 0;
}

bool Means(const ProbePlan& plan, uint64_t meaning) {
  return std::ranges::any_of(plan, [&](const auto& probe) { return probe.second & meaning; });
}

// Removing a link waits for the kernel's grace periods, which sets of uprobes can share.
void RemoveTogether(std::span<Uprobes> links) {
  std::vector<std::jthread> removers;
  for (size_t first = 0; first < std::min(links.size(), kRemovers); ++first) {
    removers.emplace_back([=] {
      for (size_t i = first; i < links.size(); i += kRemovers) links[i] = {};
    });
  }
}

}  // namespace

Tracer::Tracer(const CaptureOptions& options, Probes& probes, Background& background)
    : probes_(probes),
      background_(background),
      planner_(options, background),
      all_found_(planner_.CheckAllFound()),
      thread_(&Tracer::Run, this) {}

Tracer::~Tracer() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  lock.unlock();
  thread_.join();
  for (auto& [pid, traced] : traced_) std::ranges::move(traced.links, std::back_inserter(retired_));
  RemoveTogether(retired_);
}

void Tracer::Expect(int32_t pid, const std::string& path) {
  const std::lock_guard lock(mutex_);
  requests_.push_back({pid, {.code = std::make_shared<Code>(Code{.path = path})}});
  changed_.notify_all();
}

void Tracer::Examine(int32_t pid, const AddressSpace& space) {
  if (std::unique_lock lock(mutex_); requests_.size() < kMostRequests) {
    for (const auto& [end, mapping] : space.current()) {
      if (mapping.code->file != nullptr && mapping.code->path.starts_with('/')) {
        requests_.push_back({pid, mapping});
      }
    }
    changed_.notify_all();
    return;
  }
  Notice("processes start faster than they can be probed, so some have no operations or counts");
}

void Tracer::Settle() {
  std::unique_lock lock(mutex_);
  for (const size_t target = requests_done_ + requests_.size(); requests_done_ < target;)
    changed_.wait(lock);
  settled_ = true;
}

absl::Status Tracer::CheckAllFound() {
  const std::lock_guard lock(mutex_);
  return all_found_;
}

void Tracer::Run() {
  pthread_setname_np(pthread_self(), "trace");
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (requests_.empty()) {
      const bool idle = retired_.empty();
      if (idle && changed_.wait_for(lock, std::chrono::seconds(1)) != std::cv_status::timeout) {
        continue;
      }
      lock.unlock();
      ReleaseExited();
      lock.lock();
      continue;
    }
    const Request request = requests_.front();
    const bool late = settled_;
    lock.unlock();
    Probe(request, late);
    for (std::string& notice : planner_.TakeNotices()) Notice(std::move(notice));
    lock.lock();
    all_found_ = planner_.CheckAllFound();
    counted_functions_ = planner_.counted_functions();
    requests_.pop_front();
    ++requests_done_;
    changed_.notify_all();
  }
}

void Tracer::Probe(const Request& request, bool late) {
  const Code& code = *request.mapping.code;
  const std::shared_ptr<ObjectFile> file =
      code.file ? code.file : OpenExpected(background_, request.pid, code.path);
  if (file == nullptr) return;
  const ProbePlan& plan = planner_.PlanFor(*file);
  if (plan.empty()) return;

  const std::string inode = InodeKey(*file);
  if (!late) probed_in_time_.emplace(request.pid, inode);
  if (Means(plan, PERFD_COUNTS) && !probed_in_time_.contains({request.pid, inode})) {
    Notice(fmt::format(
        "calls in {} may be undercounted: a child process or a library that is loaded later gets "
        "its probes some tens of milliseconds after it starts",
        code.path));
  }
  Traced& traced = traced_[request.pid];
  if (HasExited(traced.pidfd)) {
    std::ranges::move(traced.links, std::back_inserter(retired_));
    traced = {UniqueFd(syscall(SYS_pidfd_open, request.pid, 0))};
  }
  if (HasExited(traced.pidfd) || !traced.files.insert(inode).second) return;
  // Other contents would get breakpoints in the middle of their instructions.
  const absl::Status attached = file->Modified() ? absl::AbortedError("the file has just changed")
                                                 : Attach(request.pid, traced, file->fd(), plan);
  if (!attached.ok() && !HasExited(traced.pidfd)) {
    Notice(fmt::format("cannot probe {}: {}", code.path, Message(attached)));
  }
}

absl::Status Tracer::Attach(int32_t pid, Traced& traced, int file_fd, const ProbePlan& plan) {
  if (links_ + plan.size() > kMostLinks) {
    return absl::ResourceExhaustedError(
        "there are too many uprobes; name fewer functions, or record fewer processes");
  }
  // Beginnings go last, so that no operation begins whose end has no probe yet.
  constexpr uint64_t kBeginnings = (PERFD_LOOPS - 1) | PERFD_BEGINS_MARK;
  constexpr uint64_t kMarks = PERFD_BEGINS_MARK | PERFD_ENDS_MARK;
  for (const bool marks : {false, true}) {
    Uprobes::Places places;
    for (const bool beginnings : {false, true}) {
      for (const auto& [offset, meanings] : plan) {
        const uint64_t cookie = meanings & (marks ? kMarks : ~kMarks);
        if (cookie == 0 || ((cookie & kBeginnings) != 0) != beginnings) continue;
        places.offsets.push_back(offset);
        places.cookies.push_back(cookie);
      }
    }
    if (places.offsets.empty()) continue;
    PERFD_ASSIGN(Uprobes uprobes, probes_.Attach(pid, file_fd, marks, places));
    links_ += uprobes.links();
    traced.links.push_back(std::move(uprobes));
  }
  return absl::OkStatus();
}

// Removes one file's uprobes at a time, since that is slow and new processes come first.
void Tracer::ReleaseExited() {
  for (auto it = traced_.begin(); it != traced_.end();) {
    if (!HasExited(it->second.pidfd)) {
      ++it;
      continue;
    }
    std::ranges::move(it->second.links, std::back_inserter(retired_));
    it = traced_.erase(it);
  }
  if (retired_.empty()) return;
  links_ -= retired_.back().links();
  retired_.pop_back();
}

void Tracer::Notice(std::string text) {
  const std::lock_guard lock(mutex_);
  if (noticed_.size() < kMostNotices && noticed_.insert(text).second) {
    notices_.push_back(std::move(text));
  }
}

std::vector<CountedCalls> Tracer::TakeCounts() {
  const std::span<const perfd_call_counter> counters = probes_.CallCounters();
  const std::lock_guard lock(mutex_);
  counts_taken_.resize(counters.size());
  std::vector<CountedCalls> counts;
  for (size_t i = 0; i < counters.size(); ++i) {
    const uint64_t count = __atomic_load_n(&counters[i].count, __ATOMIC_ACQUIRE);
    if (count == counts_taken_[i] || counters[i].function >= counted_functions_.size()) continue;
    counts.push_back({i, counted_functions_[counters[i].function],
                      static_cast<int64_t>(count - std::exchange(counts_taken_[i], count))});
  }
  return counts;
}

std::vector<std::string> Tracer::TakeNotices(bool last) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> notices = std::exchange(notices_, {});
  if (!last) return notices;
  if (!all_found_.ok()) notices.emplace_back(Message(all_found_));
  const perfd_span_totals totals = probes_.SpanTotals();
  const auto tell = [&](int64_t count, std::string_view what) {
    if (count > 0) notices.push_back(fmt::format("{}: {}", what, FormatCount(count)));
  };
  tell(static_cast<int64_t>(totals.abandoned),
       "operations left out because their end was not seen (a longjmp, or a mark begun twice)");
  tell(totals.open_marks, "marked operations left out because they had not ended");
  tell(static_cast<int64_t>(totals.cut_short),
       "operations that end early, at a tail call that cannot be followed");
  return notices;
}

}  // namespace perfd
