#include "cli/query/selection.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/query/ledger_recount.h"
#include "cli/query/task_swap.h"
#include "cli/query/window_clip.h"

namespace perfd {
namespace {

template <class Value>
bool Allows(const std::vector<Value>& list, Value value) {
  return list.empty() || std::ranges::find(list, value) != list.end();
}

// An extent of no batches is {0, 0}.
void Extend(TimeWindow& extent, const Batch& batch) {
  if (batch.end_ns == 0) return;
  extent.begin_ns = extent.end_ns == 0 ? batch.begin_ns : std::min(extent.begin_ns, batch.begin_ns);
  extent.end_ns = std::max(extent.end_ns, batch.end_ns);
}

bool HasTasks(const DecodedBatch& decoded) {
  const Batch& batch = decoded.batch;
  const auto is_task = [&](const auto& row) { return decoded.tables.IsTask(row.thread); };
  return decoded.tables.tasks.size() > 1 &&
         (!batch.task_samples.empty() || !batch.task_totals.empty() ||
          std::ranges::any_of(batch.samples, is_task) ||
          std::ranges::any_of(batch.totals, is_task));
}

absl::Status IgnoreBatch(DecodedBatch&) { return absl::OkStatus(); }

}  // namespace

Selection::Selection(const Source& source, Filters filters, Options options)
    : source_(source),
      filters_(std::move(filters)),
      options_(options),
      threads_(filters_),
      focus_("--focus", filters_.focus),
      ignore_("--ignore", filters_.ignore),
      hide_("--hide", filters_.hide),
      window_(source.history) {
  if (filters_spans()) options_.totals_suffice = false;
}

absl::Status Selection::Visit(const BatchVisitor& visit) {
  PERFD_TRY(Prepare());
  while (IsGuessing()) PERFD_TRY(ReadSelected(IgnoreBatch));
  return ReadSelected(visit);
}

absl::Status Selection::VisitOrRestart(const BatchVisitor& visit,
                                       const std::function<void()>& restart) {
  PERFD_TRY(Prepare());
  do {
    restart();
    PERFD_TRY(ReadSelected(visit));
  } while (guessed_wrong_);
  return absl::OkStatus();
}

bool Selection::takes_all() const {
  return threads_.takes_all() && !filters_.no_idle && !filters_spans() && !filters_.on_cpu &&
         !filters_.off_cpu && filters_.states.empty() && filters_.reasons.empty() &&
         focus_.empty() && ignore_.empty();
}

// Until it has read the source, a pattern takes it that no frame is named late.
bool Selection::IsGuessing() const {
  const bool has_patterns = !focus_.empty() || !ignore_.empty() || !hide_.empty();
  return threads_.is_guessing() || (has_patterns && !late_names_);
}

absl::Status Selection::Prepare() {
  if (std::exchange(prepared_, true)) return absl::OkStatus();
  if (filters_.wallclock + filters_.on_cpu + filters_.off_cpu > 1) {
    return absl::InvalidArgumentError("choose one of --wallclock, --on-cpu and --off-cpu");
  }
  if (!window_ && (filters_.since || filters_.until)) PERFD_TRY(FindWindow());
  return filters_.no_idle || filters_spans() ? Survey() : absl::OkStatus();
}

absl::Status Selection::FindWindow() {
  PERFD_TRY(Read({.may_read_again = true}, IgnoreBatch, IgnoreBatch));
  PERFD_ASSIGN(const TimeWindow window, ResolveWindow(filters_.since, filters_.until, extent_));
  if (extent_.end_ns != 0 &&
      (window.begin_ns >= extent_.end_ns || window.end_ns <= extent_.begin_ns)) {
    filter_warnings_.push_back(
        fmt::format("--since and --until match nothing: the data runs from {} to {}",
                    FormatTime(extent_.begin_ns), FormatTime(extent_.end_ns)));
  }
  window_ = window;
  window_takes_all_ = window.begin_ns <= extent_.begin_ns && window.end_ns >= extent_.end_ns;
  return absl::OkStatus();
}

absl::Status Selection::Survey() {
  SpanFilter spans(filters_, directory_);
  const auto survey = [&](DecodedBatch& decoded) {
    if (filters_.no_idle) WeighIdleness(decoded);
    if (filters_spans()) spans.Survey(decoded);
    if (spans.spans_held() <= options_.max_spans) return absl::OkStatus();
    return absl::ResourceExhaustedError(fmt::format(
        "--span and --slow take at most {} operations; narrow the time with --since and --until, "
        "or raise --max-samples",
        FormatCount(options_.max_spans)));
  };
  PERFD_TRY(Read({.totals_suffice = options_.totals_suffice, .may_read_again = true}, IgnoreBatch,
                 survey));
  if (!filters_spans()) return absl::OkStatus();
  PERFD_TRY(spans.Choose(filter_warnings_));
  spans_.emplace(std::move(spans));
  return absl::OkStatus();
}

// One reading, through the filters of time.
absl::Status Selection::Read(ReadRequest request, const BatchVisitor& before_spans,
                             const BatchVisitor& visit, bool inside_spans) {
  std::optional<WindowClip> clip;
  if (window_) clip.emplace(*window_, window_takes_all_);
  LedgerRecount recount;
  TaskSwap tasks(filters_.tasks);
  extent_ = {0, 0};
  request.may_read_again =
      request.may_read_again || IsGuessing() || options_.finds_wakers || options_.may_read_again;
  const auto pass = [&](DecodedBatch& decoded) {
    if (decoded.starts_segment) {
      directory_.StartSegment(decoded.tables);
      threads_.StartSegment();
      sites_noted_ = 0;
      classifier_.emplace(decoded.tables);
    }
    const Batch& batch = decoded.batch;
    has_time_ = has_time_ || batch.end_ns != 0 || !batch.totals.empty();
    if (!batch.events.empty())
      an_event_ = decoded.tables[decoded.tables[batch.events[0].type].name];
    tasks.Apply(decoded);
    const bool recounts = clip || spans_ || decoded.batch.end_ns == 0;
    if (recounts) recount.Note(decoded);
    if (clip) PERFD_TRY(clip->Apply(decoded));
    Extend(extent_, decoded.batch);
    PERFD_TRY(before_spans(decoded));
    if (spans_ && inside_spans) spans_->Apply(decoded);
    if (recounts) recount.Apply(decoded);
    return visit(decoded);
  };
  PERFD_ASSIGN(source_warnings_, source_.read(request, pass));
  return absl::OkStatus();
}

absl::Status Selection::ReadSelected(const BatchVisitor& visit) {
  const bool weighs_idleness = options_.finds_idle && !filters_.no_idle;
  if (weighs_idleness) idle_.clear();
  selected_any_ = rejected_any_ = has_tasks_ = false;
  const bool learns_names = !late_names_ && !(focus_.empty() && ignore_.empty() && hide_.empty());
  const KnownLateNames none;
  KnownLateNames learned;

  const auto choose_threads = [&](DecodedBatch& decoded) {
    if (learns_names) learned.Add(decoded);
    if (options_.finds_wakers) NoteWakers(decoded);
    KeepThreads(decoded);
    has_tasks_ = has_tasks_ || HasTasks(decoded);
    if (weighs_idleness) WeighIdleness(decoded);
    return absl::OkStatus();
  };
  const auto choose_sites = [&](DecodedBatch& decoded) {
    for (StackMatcher* matcher : {&focus_, &ignore_, &hide_}) {
      matcher->Update(decoded, late_names_ ? *late_names_ : none);
    }
    KeepSites(decoded);
    if (options_.finds_wakers && !takes_all()) {
      for (const Sample& sample : decoded.batch.samples) Involve(sample.thread);
    }
    return visit(decoded);
  };
  ReadRequest request{.totals_suffice = options_.totals_suffice};
  threads_.Narrow(request);
  PERFD_TRY(Read(request, choose_threads, choose_sites));
  guessed_wrong_ = threads_.Loosen() || !learned.empty();
  if (!late_names_) late_names_ = std::move(learned);
  return absl::OkStatus();
}

void Selection::WeighIdleness(const DecodedBatch& decoded) {
  const auto add = [&](const auto& row) {
    GrowTo(idle_, directory_.IdentityOf(row.thread)).Add(classifier_->Classified(row.site), row);
  };
  std::ranges::for_each(decoded.batch.samples, add);
  std::ranges::for_each(decoded.batch.totals, add);
  idle_length_ns_ = extent_.end_ns - extent_.begin_ns;
}

bool Selection::IsIdle(ThreadId thread) {
  return GrowTo(idle_, directory_.IdentityOf(thread)).IsIdle(idle_length_ns_);
}

std::vector<bool> Selection::FindIdle(const Tables& tables) {
  directory_.StartSegment(tables);
  std::vector<bool> idle(tables.threads.size());
  for (size_t row = 0; row < idle.size(); ++row) idle[row] = IsIdle(static_cast<ThreadId>(row));
  return idle;
}

void Selection::KeepThreads(DecodedBatch& decoded) {
  if (threads_.takes_all() && !filters_.no_idle) return;
  const Tables& tables = decoded.tables;
  Batch& batch = decoded.batch;
  const auto rejects = [&](ThreadId thread) {
    return !threads_.Takes(tables, thread) || (filters_.no_idle && IsIdle(thread));
  };
  const auto keep = [&](auto&... tables_of_rows) {
    return (std::erase_if(tables_of_rows, [&](const auto& row) { return rejects(row.thread); }) +
            ...);
  };
  if (keep(batch.samples, batch.totals) > 0) rejected_any_ = true;
  keep(batch.ledgers, batch.spans, batch.events, batch.task_samples, batch.task_ledgers,
       batch.task_totals, batch.holdings);
  if (std::erase_if(batch.wakeups, [&](const Wakeup& row) { return rejects(row.woken); }) > 0) {
    batch.health.wakeups_logged = false;
  }
  if (batch.memory.empty()) return;
  std::vector<bool> kept(tables.processes.size());
  for (size_t row = 1; row < tables.threads.size(); ++row) {
    if (!rejects(static_cast<ThreadId>(row))) kept[Index(tables.threads[row].process)] = true;
  }
  std::erase_if(batch.memory, [&](const MemoryReading& row) { return !kept[Index(row.process)]; });
}

bool Selection::TakesSite(const Site& site) const {
  const bool waiting = site.state == State::kRunnable || site.state == State::kBlocked;
  return (!filters_.on_cpu || site.state == State::kRunning) && (!filters_.off_cpu || waiting) &&
         Allows(filters_.states, site.state) && Allows(filters_.reasons, site.reason) &&
         (focus_.empty() || focus_.Matches(site.stack)) && !ignore_.Matches(site.stack);
}

void Selection::KeepSites(DecodedBatch& decoded) {
  Batch& batch = decoded.batch;
  const auto rejects = [&](const auto& row) { return !TakesSite(decoded.tables[row.site]); };
  if (std::erase_if(batch.samples, rejects) + std::erase_if(batch.totals, rejects) > 0) {
    rejected_any_ = true;
  }
  std::erase_if(batch.events, rejects);
  std::erase_if(batch.holdings, rejects);
  std::erase_if(batch.task_samples, rejects);
  std::erase_if(batch.task_totals, rejects);
  selected_any_ =
      selected_any_ || !batch.samples.empty() || !batch.totals.empty() || !batch.events.empty();
}

void Selection::Involve(ThreadId thread) {
  if (thread != ThreadId{}) GrowTo(involved_, directory_.IdentityOf(thread)) = true;
}

void Selection::NoteWakers(const DecodedBatch& decoded) {
  const std::vector<Site>& sites = decoded.tables.sites;
  for (; sites_noted_ < sites.size(); ++sites_noted_) {
    Involve(sites[sites_noted_].waker_thread);
    Involve(sites[sites_noted_].owner);
  }
  for (const Wakeup& wakeup : decoded.batch.wakeups) {
    Involve(wakeup.waker_thread);
    if (wakeup.birth) Involve(wakeup.woken);
  }
}

absl::Status Selection::VisitWakers(const BatchVisitor& visit) {
  ReadRequest request;
  threads_.Narrow(request);  // a wait and its waker are in the same segment
  const auto keep_involved = [&](DecodedBatch& decoded) {
    hide_.Update(decoded, *late_names_);
    Batch& batch = decoded.batch;
    std::erase_if(batch.samples, [&](const Sample& sample) {
      return !GrowTo(involved_, directory_.IdentityOf(sample.thread));
    });
    batch.spans.clear();
    return visit(decoded);
  };
  return Read(request, IgnoreBatch, keep_involved, /*inside_spans=*/false);
}

Warnings Selection::warnings() const {
  Warnings warnings = filter_warnings_;
  threads_.WarnOfUnmatched(warnings);
  for (const StackMatcher* matcher : {&focus_, &ignore_, &hide_})
    matcher->WarnOfUnmatched(warnings);
  if (filters_.tasks != TaskChoice::kThreads && !has_tasks_ && warnings.empty()) {
    warnings.emplace_back(
        "--tasks finds none: perfd records those of Go and asyncio, unless given --no-tasks");
  }
  if (!selected_any_ && warnings.empty() && source_warnings_.empty()) {
    warnings.emplace_back("no samples are selected");
  }
  warnings.insert(warnings.begin(), source_warnings_.begin(), source_warnings_.end());
  return warnings;
}

}  // namespace perfd
