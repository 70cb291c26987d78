#include "cli/profile/threads.h"

#include <algorithm>

#include "base/units.h"

namespace perfd {
namespace {

struct Activity {
  double elapsed_ns = 0;
  double running_ns = 0;
  double longest_wait_ns = 0;  // for anything but the disk or memory
  double polling_ns = 0;
  double awaiting_children_ns = 0;
};

bool LooksIdle(const Activity& thread, int64_t profile_ns) {
  const auto share = [&](double ns) { return ns / std::max(thread.elapsed_ns, 1.0); };
  if (share(thread.awaiting_children_ns) >= 0.9) return true;
  if (thread.elapsed_ns < std::min(0.8 * profile_ns, 10.0 * kSecond)) return false;
  return (share(thread.longest_wait_ns) >= 0.9 && share(thread.running_ns) <= 0.02) ||
         (share(thread.polling_ns) >= 0.9 && share(thread.running_ns) <= 0.005);
}

}  // namespace

void Accumulate(Ledger& sum, const Ledger& more) {
  for (const auto field : kLedgerTimes) sum.*field += more.*field;
  for (const auto field : kLedgerCounters) {
    sum.*field += std::min(more.*field, INT64_MAX / 2 - sum.*field);
  }
}

void ThreadIdentities::CatchUp() {
  while (by_row_.size() < tables_.threads.size()) {
    const Thread& thread = tables_.threads[by_row_.size()];
    const Process& process = tables_[thread.process];
    // Sources without thread ids have only names to go by.
    const StringId name = thread.tid != 0             ? StringId{}
                          : thread.name != StringId{} ? thread.name
                                                      : process.name;
    const auto key = std::tuple(process.host, process.pid, process.start_ns, thread.tid, name);
    by_row_.push_back(known_.emplace(key, known_.size()).first->second);
  }
}

std::vector<Ledger> LedgersByThread(const Profile& profile) {
  ThreadIdentities identities(profile.tables());
  std::vector<Ledger> sums(profile.tables().threads.size());
  for (const Ledger& ledger : profile.ledgers) {
    Ledger& sum = sums[identities(ledger.thread)];
    sum.thread = ledger.thread;
    Accumulate(sum, ledger);
  }
  for (const Sample& sample : profile.samples) {
    sums[identities(sample.thread)].thread = sample.thread;
  }
  std::erase_if(sums, [](const Ledger& sum) { return sum.elapsed_ns() == 0; });
  return sums;
}

void RecountLedgers(Profile& profile) {
  const Tables& tables = profile.tables();
  std::vector<Ledger> ledgers(tables.threads.size());
  for (const Sample& sample : profile.samples) {
    Ledger& ledger = ledgers[Index(sample.thread)];
    ledger.thread = sample.thread;
    ledger.*kLedgerTimes[Index(tables[sample.site].state)] += sample.weight_ns;
  }
  for (const Ledger& before : profile.ledgers) {
    Ledger& ledger = ledgers[Index(before.thread)];
    const double kept = std::min(1.0, ledger.running_ns / std::max<double>(before.running_ns, 1));
    for (const auto field : kLedgerCounters) ledger.*field = kept * before.*field;
  }
  std::erase_if(ledgers, [](const Ledger& ledger) { return ledger.elapsed_ns() == 0; });
  profile.ledgers = std::move(ledgers);
}

std::vector<bool> FindIdleThreads(const Profile& profile) {
  return FindIdleThreads(profile.tables(), profile.samples, profile.end_ns - profile.begin_ns,
                         profile.timed);
}

std::vector<bool> FindIdleThreads(const Tables& tables, const std::vector<Sample>& samples,
                                  int64_t length_ns, bool timed) {
  ThreadIdentities identities(tables);
  std::vector<Activity> activities(tables.threads.size());
  for (const Sample& sample : samples) {
    Activity& activity = activities[identities(sample.thread)];
    const Site& site = tables[sample.site];
    activity.elapsed_ns += sample.weight_ns;
    if (site.state == State::kRunning) activity.running_ns += sample.weight_ns;
    if (site.state != State::kBlocked) continue;
    if (site.reason == Reason::kPoll) activity.polling_ns += sample.weight_ns;
    if (site.reason == Reason::kChild) activity.awaiting_children_ns += sample.weight_ns;
    if (timed && site.reason != Reason::kDisk && site.reason != Reason::kMemory) {
      activity.longest_wait_ns = std::max<double>(activity.longest_wait_ns, sample.weight_ns);
    }
  }
  std::vector<bool> idle(tables.threads.size());
  for (size_t row = 0; row < idle.size(); ++row) {
    idle[row] = LooksIdle(activities[identities(static_cast<ThreadId>(row))], length_ns);
  }
  return idle;
}

}  // namespace perfd
