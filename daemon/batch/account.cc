#include "daemon/batch/account.h"

#include <algorithm>

namespace perfd {
namespace {

// Sampling almost never misses this many periods in a row, so more is [unsampled] at once.
constexpr int64_t kPeriodsCarried = 10;
// What is left at the end goes to the latest sample if it is within this many periods.
constexpr int64_t kPeriodsSinceLastSample = 2;
// Ticks miss most of a thread that runs for microseconds at a time. Waits are drawn by their
// length.
constexpr int64_t kMostRunningStretch = 8;
constexpr int64_t kMostWaitStretch = 2;

}  // namespace

void Account::Add(const RawLedger& ledger) {
  if (ledger_.gone) return;
  if (ledger.open_site != SiteId{}) {
    seen_waiting_.push_back({.time_ns = ledger.open_site_ns, .site = ledger.open_site});
  }
  const SiteId open_site = ledger.open_site != SiteId{} ? ledger.open_site : ledger_.open_site;
  const bool exiting = ledger_.exiting || ledger.exiting;
  // By its last switch a thread has left its cgroup and lost its parent.
  const ThreadId thread = ledger_.exiting ? ledger_.thread : ledger.thread;
  ledger_ = ledger;
  ledger_.thread = thread;
  ledger_.open_site = open_site;
  ledger_.exiting = exiting;
  reported_ = true;
}

bool Account::Settle(const Sampling& sampling, bool closing, TableBuilder& segment, Batch& batch) {
  RestoreKnownStacks(segment);
  missed_sweeps_ = reported_ ? 0 : missed_sweeps_ + 1;
  // One that is born during a sweep misses it. One that misses two has gone unreported.
  closing = closing || ledger_.gone || missed_sweeps_ >= (ledger_.exiting ? 1 : 2);
  if (!std::exchange(reported_, false)) {
    if (!closing) return false;
    if (!ledger_.exiting) LedgerFromSamples(segment.tables());
  }
  if (ledger_.thread == ThreadId{}) return true;
  if (std::exchange(newborn_, false)) AdoptFirstName(segment.tables());
  PostLedger(batch);

  std::array<std::vector<Sample>, kStates> estimates;
  for (Sample& sample : std::exchange(samples_, {})) {
    const Site& site = segment.tables()[sample.site];
    const int64_t seen_until_ns = sample.time_ns + (site.exact ? sample.weight_ns : 0);
    if (seen_until_ns > ledger_.time_ns && !closing) {
      samples_.push_back(sample);  // the ledger has yet to count it
    } else if (site.exact) {
      PostExact(sample, site.state, batch);
    } else if (sample.time_ns <= ledger_.time_ns) {
      estimates[Index(site.state)].push_back(sample);
    }
  }
  PostOpenWait(closing, segment, batch);
  for (const State state : {State::kRunning, State::kRunnable, State::kBlocked, State::kLost}) {
    ShareOut(state, estimates[Index(state)], sampling, closing, segment, batch);
  }
  return closing;
}

// A wait's last record has no stack if a sweep has sent that, or if the ring was full. Its blocked
// part comes first, and then its runnable part.
void Account::RestoreKnownStacks(TableBuilder& segment) {
  for (const Sample& seen : seen_waiting_) {
    const Site known = segment.tables()[seen.site];
    if (known.cut == Cut::kLost) continue;
    const auto is_bare = [&](const Sample& sample) {
      const Site& site = segment.tables()[sample.site];
      return site.exact && site.cut == Cut::kLost;
    };
    const auto is_then = [&](const Sample& sample) {
      return is_bare(sample) && sample.time_ns <= seen.time_ns &&
             seen.time_ns < sample.time_ns + sample.weight_ns;
    };
    const auto found = std::ranges::find_if(samples_, is_then);
    if (found == samples_.end()) continue;
    const int64_t begin_ns = found->time_ns;
    const int64_t end_ns = begin_ns + found->weight_ns;
    for (Sample& sample : samples_) {
      if (!is_bare(sample) || sample.time_ns > end_ns ||
          sample.time_ns + sample.weight_ns < begin_ns)
        continue;
      Site site = segment.tables()[sample.site];
      if (site.state == State::kBlocked) site = WithEndingOf(known, site);
      site.stack = known.stack;
      site.cut = known.cut;
      sample.site = segment.Add(site);
    }
  }
  if (seen_waiting_.size() > 1) seen_waiting_ = {seen_waiting_.back()};
}

// A new thread has its creator's name until it sets its own, a moment later.
void Account::AdoptFirstName(const Tables& tables) {
  if (samples_.empty()) return;
  const ThreadId inherited = samples_.front().thread;
  const auto renamed = std::ranges::find_if(
      samples_, [&](const Sample& sample) { return sample.thread != inherited; });
  const ThreadId own = renamed == samples_.end() ? ledger_.thread : renamed->thread;
  if (tables[own].process != tables[inherited].process) return;
  std::for_each(samples_.begin(), renamed, [own](Sample& sample) { sample.thread = own; });
}

// For a thread whose last ledger was lost, the samples are all that there is to go by.
void Account::LedgerFromSamples(const Tables& tables) {
  perfd_totals& totals = ledger_.totals;
  __u64* const by_state[] = {&totals.running_ns, &totals.runnable_ns, &totals.blocked_ns};
  ledger_.open_wait = {};
  for (const Sample& sample : samples_) {
    const Site& site = tables[sample.site];
    const int64_t counted_ns =
        site.exact ? std::max<int64_t>(exact_until_ns_ - sample.time_ns, 0) : 0;
    *by_state[Index(site.state)] += std::max<int64_t>(sample.weight_ns - counted_ns, 0);
    ledger_.time_ns = std::max(ledger_.time_ns, sample.time_ns + sample.weight_ns);
    ledger_.thread = sample.thread;
  }
}

void Account::PostLedger(Batch& batch) {
  const perfd_totals& totals = ledger_.totals;
  const std::array<__u64, kStates> total_ns = {totals.running_ns, totals.runnable_ns,
                                               totals.blocked_ns, totals.lost_ns};
  // A sweep's guess about an open wait may be revised later. What was posted stays, and the
  // other states give way, so that the sum is still the elapsed time.
  ByState added_ns{};
  int64_t overposted_ns = 0;
  for (size_t state = 0; state < kStates; ++state) {
    const int64_t change_ns = static_cast<int64_t>(total_ns[state]) - posted_ns_[state];
    added_ns[state] = std::max<int64_t>(change_ns, 0);
    overposted_ns += added_ns[state] - change_ns;
  }
  for (size_t state = kStates; state-- > 0;) {
    const int64_t withheld_ns = std::min(overposted_ns, added_ns[state]);
    overposted_ns -= withheld_ns;
    added_ns[state] -= withheld_ns;
    posted_ns_[state] += added_ns[state];
    owed_ns_[state] += added_ns[state];
  }

  const auto counted = [&](__u64 perfd_counters::*counter) {
    const __u64 now = std::max(ledger_.counters.*counter, posted_counters_.*counter);
    return static_cast<int64_t>(now - std::exchange(posted_counters_.*counter, now));
  };
  const Ledger row{ledger_.thread,
                   added_ns[0],
                   added_ns[1],
                   added_ns[2],
                   added_ns[3],
                   counted(&perfd_counters::cpu_ns),
                   counted(&perfd_counters::voluntary_switches),
                   counted(&perfd_counters::involuntary_switches),
                   counted(&perfd_counters::minor_faults),
                   counted(&perfd_counters::major_faults),
                   counted(&perfd_counters::read_bytes),
                   counted(&perfd_counters::written_bytes)};
  if (row != Ledger{ledger_.thread}) batch.ledgers.push_back(row);
}

// Clipped to the ledger, and to what earlier batches have left of it.
void Account::PostExact(Sample sample, State state, Batch& batch) {
  const int64_t end_ns = std::min(sample.time_ns + sample.weight_ns, ledger_.time_ns);
  sample.time_ns = std::max(sample.time_ns, exact_until_ns_);
  sample.weight_ns = std::min(end_ns - sample.time_ns, owed_ns_[Index(state)]);
  if (sample.weight_ns <= 0) return;
  exact_until_ns_ = end_ns;
  owed_ns_[Index(state)] -= sample.weight_ns;
  batch.samples.push_back(sample);
}

void Account::PostOpenWait(bool closing, TableBuilder& segment, Batch& batch) {
  if (!ledger_.open_site_sent || ledger_.open_site == SiteId{}) return;
  const auto start_ns = static_cast<int64_t>(ledger_.open_wait.start_ns);
  const auto blocked_ns = static_cast<int64_t>(ledger_.open_wait.blocked_ns);
  const auto runnable_ns = static_cast<int64_t>(ledger_.open_wait.runnable_ns);
  Site site = segment.tables()[ledger_.open_site];
  if (blocked_ns != 0) {
    site = WithEndingOf(site, segment.tables()[ledger_.woken_by]);
    site.unfinished = runnable_ns == 0 && !closing;
    PostExact({start_ns, blocked_ns, ledger_.thread, segment.Add(site)}, State::kBlocked, batch);
  }
  if (runnable_ns != 0) {
    site = {.stack = site.stack,
            .state = State::kRunnable,
            .cut = site.cut,
            .exact = true,
            .unfinished = !closing};
    PostExact({start_ns + blocked_ns, runnable_ns, ledger_.thread, segment.Add(site)},
              State::kRunnable, batch);
  }
}

void Account::ShareOut(State state, std::vector<Sample>& estimates, const Sampling& sampling,
                       bool closing, TableBuilder& segment, Batch& batch) {
  const int64_t period_ns = state == State::kRunning ? sampling.timer_period_ns
                            : state == State::kLost
                                ? 0
                                : std::max(sampling.wait_period_ns, sampling.wait_gap_ns);
  int64_t& drawn_period_ns = last_period_ns_[Index(state)];
  int64_t& owed_ns = owed_ns_[Index(state)];
  SiteId& last_site = last_site_[Index(state)];
  int64_t estimated_ns = 0;
  for (const Sample& sample : estimates) estimated_ns += sample.weight_ns;
  if (estimated_ns > 0 && owed_ns > 0) {
    // Samples are stretched a little, but not over time when sampling was far sparser, or off.
    drawn_period_ns =
        state == State::kRunning
            ? period_ns
            : std::min(period_ns, std::max(sampling.finest_wait_period_ns, sampling.wait_gap_ns));
    const int64_t stretch = state == State::kRunning ? kMostRunningStretch : kMostWaitStretch;
    const int64_t shared_ns =
        std::min(owed_ns, stretch * estimated_ns + kPeriodsCarried * drawn_period_ns);
    int64_t left_ns = shared_ns;
    for (Sample& sample : estimates) {
      sample.weight_ns =
          static_cast<int64_t>(static_cast<__int128>(sample.weight_ns) * shared_ns / estimated_ns);
      left_ns -= sample.weight_ns;
    }
    estimates.back().weight_ns += left_ns;
    std::ranges::copy_if(estimates, std::back_inserter(batch.samples),
                         [](const Sample& sample) { return sample.weight_ns > 0; });
    owed_ns -= shared_ns;
    last_site = estimates.back().site;
  }
  if (owed_ns == 0 || (!closing && owed_ns <= kPeriodsCarried * period_ns)) return;

  const bool near_sample =
      last_site != SiteId{} && owed_ns <= kPeriodsSinceLastSample * drawn_period_ns;
  const SiteId site =
      near_sample
          ? last_site
          : segment.Add(Site{.state = state,
                             .reason = state == State::kBlocked ? Reason::kOther : Reason::kNone,
                             .cut = state == State::kLost ? Cut::kLost : Cut::kUnsampled,
                             .exact = true});
  batch.samples.push_back({ledger_.time_ns - owed_ns, owed_ns, ledger_.thread, site});
  owed_ns = 0;
}

void Account::Import(TableImporter& import) {
  for (Sample& sample : samples_) {
    sample.thread = import(sample.thread);
    sample.site = import(sample.site);
  }
  ledger_.thread = import(ledger_.thread);
  ledger_.open_site = import(ledger_.open_site);
  ledger_.woken_by = import(ledger_.woken_by);
  for (Sample& seen : seen_waiting_) seen.site = import(seen.site);
  for (SiteId& site : last_site_) site = import(site);
}

}  // namespace perfd
