#include "fold/fold.h"

#include <algorithm>

#include "base/units.h"
#include "fold/late_names.h"
#include "fold/short_threads.h"
#include "fold/thinning.h"

namespace perfd {
namespace {

// The parts of max_rows that go to each of these.
constexpr size_t kRowsPerThread = 32;
constexpr size_t kRowsPerLateName = 16;
// Where stacks are so deep that they fill the limit, this many totals are still kept.
constexpr size_t kMostRowsPerTotal = 32;

// A wait goes on in the next batch, so one that ended this long before a batch is over.
constexpr int64_t kLongestGapNs = kMinute;
// A wait that goes on from an earlier batch starts within this of its own batch's start.
constexpr int64_t kEdgeNs = 100 * kMillisecond;
constexpr size_t kMaxNotices = 1000;

void AddHealth(const Health& health, Quality& quality) {
  quality.cost_ns += health.cost_ns;
  quality.capacity_ns += health.capacity_ns;
  if (health.period_ns != 0 &&
      (quality.shortest_period_ns == 0 || health.period_ns < quality.shortest_period_ns)) {
    quality.shortest_period_ns = health.period_ns;
  }
  quality.longest_period_ns = std::max(quality.longest_period_ns, health.period_ns);
  quality.worst_shedding = std::max(quality.worst_shedding, health.shedding);
  for (const auto& [cause, count] : health.losses) AddCount(quality.losses[cause], count);
  quality.thinned = quality.thinned || health.thinned;
  AddCount(quality.merged_threads, health.merged_threads);
  AddCount(quality.trap_ns, health.trap_ns);
  AddCount(quality.missing_ns, health.missing_ns);
  AddCount(quality.part_time_ns, health.part_time_ns);
  quality.busiest_cost_ns += std::max(health.busiest_cost_ns, health.cost_ns);
}

// Of a wait's two pieces, only the later knows how it ended. But a stack that is known stays.
SiteId JoinedSite(SiteId earlier, SiteId later, TableBuilder& builder) {
  const Site& known = builder.tables()[earlier];
  const Site& next = builder.tables()[later];
  const bool is_worse =
      next.cut != Cut::kNone &&
      (known.cut == Cut::kNone || (next.stack == StackId{} && known.stack != StackId{}));
  return is_worse ? builder.Add(WithEndingOf(known, next)) : later;
}

template <class Row>
void AppendRows(std::vector<Row>& to, const std::vector<Row>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

}  // namespace

void Fold::Add(DecodedBatch& decoded) {
  AddFacts(decoded);
  Batch& batch = decoded.batch;
  batch.task_samples.clear();
  batch.task_ledgers.clear();
  batch.task_totals.clear();
  if (!keeps_samples()) {
    batch.memory.clear();
    batch.holdings.clear();
    batch.spans.clear();
    batch.wakeups.clear();
  }
  if (decoded.starts_segment || importer_ == nullptr) {
    importer_ = options_.make_importer
                    ? options_.make_importer(decoded.tables, sums_.builder)
                    : std::make_unique<TableImporter>(decoded.tables, sums_.builder);
  }
  importer_->Import(batch);

  for (const Sample& sample : batch.samples) AddSample(sample);
  for (const Total& total : batch.totals) AddTotal(total);
  for (const Ledger& ledger : batch.ledgers) Accumulate(LedgerOf(ledger.thread), ledger);
  for (const CallCount& calls : batch.calls) AddCalls(calls);
  AppendRows(sums_.memory, batch.memory);
  AppendRows(sums_.holdings, batch.holdings);
  AppendRows(sums_.events, batch.events);
  AppendRows(sums_.spans, batch.spans);
  AppendRows(sums_.late_names, batch.late_names);
  if (keeps_samples()) return AddWakeups(batch);
  if (!batch.samples.empty()) SumSamples(batch.begin_ns - kLongestGapNs);
  Shrink();
}

void Fold::AddWakeups(const Batch& batch) {
  AppendRows(sums_.wakeups, batch.wakeups);
  if (batch.health.wakeups_logged || batch.begin_ns == batch.end_ns) return;
  if (!sums_.unlogged.empty() && sums_.unlogged.back().second == batch.begin_ns) {
    sums_.unlogged.back().second = batch.end_ns;
  } else {
    sums_.unlogged.emplace_back(batch.begin_ns, batch.end_ns);
  }
}

void Fold::AddFacts(const DecodedBatch& decoded) {
  const Batch& batch = decoded.batch;
  std::vector<Origin>& origins = sums_.origins;
  if (decoded.origin != Origin{} &&
      std::find(origins.rbegin(), origins.rend(), decoded.origin) == origins.rend()) {
    origins.push_back(decoded.origin);
  }
  if (batch.end_ns != 0) {
    const bool first = sums_.end_ns == 0;
    if (first) random_.seed(batch.begin_ns);  // so that answers repeat, and roll-ups differ
    sums_.begin_ns = first ? batch.begin_ns : std::min(sums_.begin_ns, batch.begin_ns);
    sums_.end_ns = std::max(sums_.end_ns, batch.end_ns);
  } else if (!batch.totals.empty() || !batch.events.empty()) {
    sums_.timed = false;
  }
  AddHealth(batch.health, sums_.quality);
  for (const std::string& notice : batch.notices) {
    if (options_.max_rows != SIZE_MAX && notices_.size() == kMaxNotices) {
      AddCount(sums_.quality.losses["too many notices"], notices_.contains(notice) ? 0 : 1);
    } else if (notices_.insert(notice).second) {
      sums_.notices.push_back(notice);
    }
  }
}

Fold::ThreadProgress& Fold::ProgressOf(ThreadId thread) {
  const size_t identity = identities_(thread);
  if (identity >= progress_.size()) progress_.resize(identity + 1);
  return progress_[identity];
}

void Fold::AddSample(const Sample& sample) {
  const Tables& tables = sums_.tables();
  const Site site = tables[sample.site];
  ThreadProgress& progress = ProgressOf(sample.thread);
  if (progress.unfinished) {
    Sample& wait = sums_.samples[*progress.unfinished];
    if (wait.time_ns + wait.weight_ns == sample.time_ns && tables[wait.site].state == site.state) {
      const SiteId joined = JoinedSite(wait.site, sample.site, sums_.builder);
      wait = {wait.time_ns, wait.weight_ns + sample.weight_ns, sample.thread, joined};
      if (!site.unfinished) progress.unfinished.reset();
      return;
    }
  }
  if (sample.weight_ns == 0) return;
  if (site.unfinished) progress.unfinished = sums_.samples.size();
  in_order_ = in_order_ && sample.time_ns >= progress.latest_ns;
  progress.latest_ns = sample.time_ns;
  sums_.samples.push_back(sample);
}

void Fold::AddTotal(const Total& total) {
  const auto [row, is_new] =
      total_rows_.try_emplace({total.thread, total.site}, sums_.totals.size());
  if (is_new) {
    sums_.totals.push_back(total);
  } else {
    Accumulate(sums_.totals[row->second], total);
  }
}

void Fold::AddCalls(const CallCount& calls) {
  const auto [row, is_new] =
      call_rows_.try_emplace({calls.function, calls.caller}, sums_.calls.size());
  if (is_new) sums_.calls.push_back({calls.function, calls.caller});
  AddCount(sums_.calls[row->second].count, calls.count);
}

TotalLedger& Fold::LedgerOf(ThreadId thread) {
  if (Index(thread) >= sums_.ledgers.size()) sums_.ledgers.resize(Index(thread) + 1);
  TotalLedger& ledger = sums_.ledgers[Index(thread)];
  ledger.thread = thread;
  return ledger;
}

// Leaves only the waits that may yet be joined to another piece.
void Fold::SumSamples(int64_t open_since_ns) {
  const Tables& tables = sums_.tables();
  std::vector<Sample>& samples = sums_.samples;
  size_t left = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    const Sample sample = samples[i];
    const Site& site = tables[sample.site];
    bool open = false;
    if (site.unfinished) {
      std::optional<size_t>& unfinished = ProgressOf(sample.thread).unfinished;
      open = unfinished == i && sample.time_ns + sample.weight_ns >= open_since_ns;
      if (unfinished == i) unfinished = open ? std::optional(left) : std::nullopt;
    }
    if (open || (options_.partial && site.exact && sample.time_ns < sums_.begin_ns + kEdgeNs)) {
      samples[left++] = sample;
    } else {
      AddTotal(TotalOf(tables, sample));
    }
  }
  samples.resize(left);
}

void Fold::StopKeepingSamples() {
  options_.keep_samples = false;
  sums_.memory = {};
  sums_.holdings = {};
  sums_.spans = {};
  sums_.wakeups = {};
  SumSamples(0);
  sums_.samples.shrink_to_fit();
}

void Fold::LowerMaxRows(size_t max_rows) {
  options_.max_rows = max_rows;
  rows_after_shrinking_ = threads_after_shrinking_ = 0;
  if (!keeps_samples()) Shrink();
}

size_t Fold::Rows() const {
  const Tables& tables = sums_.tables();
  return tables.strings.size() + tables.frames.size() + tables.stacks.size() + tables.sites.size() +
         sums_.totals.size();
}

// What cannot be shrunk is tried again only when it has doubled, so the work stays linear.
void Fold::Shrink() {
  const size_t threads = options_.max_rows / kRowsPerThread;
  if (sums_.tables().threads.size() / 2 > std::max(threads, threads_after_shrinking_)) {
    const std::vector<int32_t> ids = MergeShortThreads(sums_, threads);
    if (options_.partial) merged_ids_.insert(ids.begin(), ids.end());
    Repack(/*final=*/false);
    threads_after_shrinking_ = sums_.tables().threads.size();
  }
  if (!is_full()) return;
  const double fraction = options_.max_rows / 3.0 / Rows();  // stacks shrink less than totals do
  const size_t count =
      std::max<size_t>(fraction * sums_.totals.size(), options_.max_rows / kMostRowsPerTotal);
  total_rows_ = {};
  if (ThinTotals(sums_.tables(), count, random_, sums_.totals)) sums_.quality.thinned = true;
  Repack(/*final=*/false);
  rows_after_shrinking_ = Rows();
}

// Moves to new tables, which hold only what is still referred to.
void Fold::Repack(bool final) {
  importer_ = nullptr;
  const TableBuilder old = std::exchange(sums_.builder, {});
  LateNamer import(old.tables(), sums_.builder, sums_.late_names, final);
  // The earliest names are those that frames before this fold may be waiting for.
  const size_t names = final ? 0 : options_.max_rows / kRowsPerLateName;
  sums_.late_names.resize(std::min(sums_.late_names.size(), names));
  Batch rows{.samples = std::exchange(sums_.samples, {}),
             .memory = std::move(sums_.memory),
             .spans = std::move(sums_.spans),
             .calls = std::exchange(sums_.calls, {}),
             .totals = std::exchange(sums_.totals, {}),
             .late_names = std::move(sums_.late_names),
             .wakeups = std::move(sums_.wakeups),
             .events = std::move(sums_.events),
             .holdings = std::move(sums_.holdings)};
  import.Import(rows);
  sums_.memory = std::move(rows.memory);
  sums_.holdings = std::move(rows.holdings);
  sums_.events = std::move(rows.events);
  sums_.spans = std::move(rows.spans);
  sums_.wakeups = std::move(rows.wakeups);
  sums_.late_names = std::move(rows.late_names);
  sums_.samples = std::move(rows.samples);

  identities_ = ThreadIdentities(sums_.tables());
  progress_ = {};
  for (size_t i = 0; i < sums_.samples.size(); ++i) {
    const Sample& sample = sums_.samples[i];
    if (sums_.tables()[sample.site].unfinished) ProgressOf(sample.thread).unfinished = i;
  }
  total_rows_ = {};
  for (const Total& total : rows.totals) AddTotal(total);
  call_rows_ = {};
  for (const CallCount& calls : rows.calls) AddCalls(calls);
  for (const TotalLedger& ledger : std::exchange(sums_.ledgers, {})) {
    if (ledger != TotalLedger{}) Accumulate(LedgerOf(import(ledger.thread)), ledger);
  }
}

Sums Fold::Finish() && {
  if (!keeps_samples() && !options_.partial) SumSamples(INT64_MAX);
  if (sums_.tables().jit_addresses.size() > 1) Repack(/*final=*/!options_.partial);
  if (!in_order_) std::ranges::stable_sort(sums_.samples, {}, &Sample::time_ns);
  std::ranges::sort(sums_.unlogged, {}, [](const auto& gap) { return gap.second; });
  std::erase(sums_.ledgers, TotalLedger{});
  return std::move(sums_);
}

}  // namespace perfd
