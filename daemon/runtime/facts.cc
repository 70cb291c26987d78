#include "daemon/runtime/facts.h"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "base/units.h"

namespace perfd {
namespace {

constexpr int64_t kForEver = std::numeric_limits<int64_t>::max();
// A process whose round takes this much CPU is left alone for a while, since later records of every
// process wait behind its own. An ordinary round takes under a millisecond.
constexpr int64_t kLongestRoundNs = 500 * kMillisecond;
constexpr int64_t kRestNs = 10 * kSecond;
// What was there this recently may have been there at the sample.
constexpr int64_t kRecentNs = kSecond;
constexpr size_t kMostEntries = 60'000;

bool HasEnded(int32_t pid, int32_t tid) {
  return access(fmt::format("/proc/{}/task/{}", pid, tid).c_str(), F_OK) != 0;
}

}  // namespace

bool Fact::WitnessesAgree(TargetMemory& memory) const {
  return std::ranges::all_of(witnesses, [&](const Witness& witness) {
    return memory.At<uint32_t>(witness.address) == witness.value;
  });
}

void Facts::Begin(int32_t tid, int64_t time_ns) {
  if (round_ && round_.progress() == Progress::kDone) Collect();
  tid_ = tid;
  time_ns_ = time_ns;
  missed_ = false;
}

int64_t Facts::UntilNs(const Entry& entry) const {
  const bool current = entry.generation != 0 && entry.generation == generation_;
  return current ? generation_until_ns_ : entry.until_ns;
}

const Facts::Entry& Facts::EntryOf(const Question& question) {
  static const Entry kUnknown;
  const bool may_ask = !gone_ && time_ns_ >= asks_from_ns_;
  auto found = entries_.find(KeyOf(question));
  if (found == entries_.end()) {
    if (!may_ask || entries_.size() >= kMostEntries) return kUnknown;
    found = entries_.try_emplace(KeyOf(question)).first;
  }
  Entry& entry = found->second;
  entry.used_ns = std::max(entry.used_ns, time_ns_);
  if (time_ns_ <= UntilNs(entry) || gone_) return entry;
  if (!may_ask) return kUnknown;
  missed_ = true;
  const bool round_is_later = round_ && time_ns_ <= round_ns_;
  if (entry.generation != 0 && entry.generation == generation_) {
    wants_round_ = wants_round_ || !round_is_later;
  } else if (!(round_is_later && entry.asked_in == next_round_ - 1) &&
             std::exchange(entry.asked_in, next_round_) != next_round_) {
    questions_.push_back(question);
    wants_round_ = true;
  }
  return entry;
}

// Once the process has gone, its last facts must do, unless it was freeing such things to the end.
bool Facts::IsSure(const Entry& entry) const {
  const bool was_changing = epoch_since_ns_ != 0 && time_ns_ - epoch_since_ns_ < kRecentNs;
  return time_ns_ >= entry.since_ns && (time_ns_ <= UntilNs(entry) || !was_changing);
}

Readiness Facts::readiness() const {
  if (!missed_) return {};
  const bool stalled = round_ && round_.progress() == Progress::kStalled;
  return {stalled ? Progress::kStalled : Progress::kWorking, target_.subject.name};
}

// Reads go through the first thread, unless that has ended before the others.
Facts::Round Facts::Answer(Round round, FactReader& reader, const Target& target, int32_t tid) {
  const int64_t deadline_ns = ClockNs(CLOCK_THREAD_CPUTIME_ID) + kLongestRoundNs;
  const int32_t through = round.program.StillRuns(target.pid) ? target.pid : tid;
  ProcessMemory memory(through);
  const uint64_t epoch = reader.Epoch(memory);
  const uint64_t generation = reader.Generation(memory);
  for (Item& item : round.items) {
    memory.StartTask();
    const bool current = item.fact && (!item.fact->ends_with_epoch || item.epoch == epoch);
    if (current && item.fact->WitnessesAgree(memory)) continue;
    item.epoch = epoch;
    item.fact = round.overran ? nullptr : reader.Read(memory, item.question);
    if (item.question.tid != 0 && HasEnded(target.pid, item.question.tid)) item.fact = nullptr;
    round.overran = round.overran || ClockNs(CLOCK_THREAD_CPUTIME_ID) > deadline_ns;
  }
  memory.StartTask();
  memory.Refresh();
  round.epoch = reader.Epoch(memory);
  if (reader.Generation(memory) == generation) round.generation = generation;
  round.done = true;
  round.end_ns = MonotonicNs();
  round.alive = round.program.StillRuns(through);
  round.problem = reader.problem();
  return round;
}

bool Facts::Send() {
  if (round_ && round_.progress() == Progress::kDone) Collect();
  if (round_ || !wants_round_) return wants_round_;
  wants_round_ = false;
  Round round{.program = program_};
  for (const Question& question : std::exchange(questions_, {})) {
    const Entry& entry = entries_[KeyOf(question)];
    round.items.push_back({question, entry.fact, entry.epoch});
  }
  ++next_round_;
  round_ns_ = std::max(MonotonicNs(), time_ns_);
  round_ = background_.Run(
      target_.subject, Lane::kMemory,
      [round = std::move(round), reader = reader_, target = target_, tid = tid_](
          ObjectStore&) mutable { return Answer(std::move(round), *reader, target, tid); });
  return false;
}

void Facts::Collect() {
  Round round = std::move(std::exchange(round_, {}).result());
  if (!round.done) {
    asks_from_ns_ = MonotonicNs();
    return;
  }
  gone_ = !round.alive;
  if (gone_) {
    wants_round_ = false;
    return;
  }
  if (round.overran) asks_from_ns_ = MonotonicNs() + kRestNs;
  program_ = round.program;
  problem_ = std::move(round.problem);
  if (epoch_.value_or(round.epoch) != round.epoch) epoch_since_ns_ = round.end_ns;
  epoch_ = round.epoch;
  if (round.generation != generation_) {
    for (auto& [key, entry] : entries_) entry.until_ns = UntilNs(entry);
  }
  generation_ = round.generation;
  generation_until_ns_ = round_ns_;
  for (Item& item : round.items) Store(std::move(item), round.end_ns);
}

void Facts::Store(Item item, int64_t read_by_ns) {
  Entry& entry = entries_[KeyOf(item.question)];
  const Fact* before = entry.fact.get();
  const Fact* now = item.fact.get();
  if (now != nullptr && (before == nullptr || before->digest != now->digest)) {
    const bool replaced = before != nullptr && round_ns_ - entry.until_ns < kRecentNs;
    entry.since_ns = replaced ? read_by_ns : now->older_than_epoch ? 0 : epoch_since_ns_;
  }
  const bool lasts = now != nullptr && now->witnesses.empty() && !now->ends_with_epoch;
  entry.until_ns = lasts ? kForEver : round_ns_;
  entry.epoch = item.epoch;
  entry.generation = now != nullptr && now->lasts_a_generation ? generation_ : 0;
  entry.fact = std::move(item.fact);
}

void Facts::Trim(int64_t before_ns) {
  if (entries_.size() > kMostEntries / 2) before_ns = time_ns_ - 10 * kRecentNs;
  absl::erase_if(entries_, [&](const auto& item) { return item.second.used_ns < before_ns; });
}

}  // namespace perfd
