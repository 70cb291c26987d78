#include "daemon/collect/backlog.h"

namespace perfd {
namespace {

// A helper answers in a few milliseconds. After this long, it is worth finding out what the later
// records need, so that several stuck files are waited for together.
constexpr int64_t kLookAheadAfterNs = 50 * kMillisecond;

}  // namespace

void Backlog::Consume(std::span<const std::byte> record) {
  if (!entries_.empty() || !collector_.Consume(record, Patience::kMayWait)) Hold(record);
}

void Backlog::Hold(std::span<const std::byte> record) {
  collector_.AskForProcess(record);  // while it is still there
  Entry entry{.record = {record.begin(), record.end()}, .held_ns = MonotonicNs()};
  if (entries_.empty()) moved_ns_ = entry.held_ns;
  bytes_ += entries_.emplace_back(std::move(entry)).bytes();
  while (bytes_ > limits_.bytes) UseOldest(Patience::kNow);
}

void Backlog::Then(Step step) {
  if (entries_.empty() && step(Patience::kMayWait)) return;
  bytes_ += entries_.emplace_back(Entry{{}, std::move(step), MonotonicNs(), true}).bytes();
}

bool Backlog::UseOldest(Patience patience) {
  const Entry& oldest = entries_.front();
  if (!(oldest.step ? oldest.step(patience) : collector_.Consume(oldest.record, patience))) {
    return false;
  }
  bytes_ -= oldest.bytes();
  entries_.pop_front();
  moved_ns_ = MonotonicNs();
  return true;
}

bool Backlog::CatchUp(int64_t deadline_ns) {
  while (!entries_.empty()) {
    const int64_t now_ns = MonotonicNs();
    if (now_ns >= deadline_ns) {
      collector_.SendQuestions();
      return false;
    }
    const bool overdue = now_ns - entries_.front().held_ns > limits_.wait_ns;
    if (UseOldest(overdue ? Patience::kNow : Patience::kMayWait)) continue;
    if (now_ns - moved_ns_ > kLookAheadAfterNs || collector_.asks_again()) LookAhead(deadline_ns);
    break;
  }
  collector_.SendQuestions();
  return true;
}

// The oldest is left alone: what it waits for may just have come, and CatchUp must see that.
void Backlog::LookAhead(int64_t deadline_ns) {
  for (auto entry = std::next(entries_.begin()); entry != entries_.end(); ++entry) {
    if (entry->ready) continue;
    if (MonotonicNs() >= deadline_ns) return;
    entry->ready = collector_.AskForStack(entry->record);
  }
}

}  // namespace perfd
