#include "cli/query/query.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "cli/query/selection.h"
#include "fold/fold.h"

namespace perfd {
namespace {

// With the copy that thinning makes, and a view's sums, this many rows take about 100 MB.
constexpr size_t kMaxHistoryRows = 1'000'000;
// A capture without wakers has no use for its instants. After this many samples it is taken for
// one.
constexpr size_t kSamplesToFindAWaker = 500'000;

class QueryRun {
 public:
  QueryRun(const Source& source, const Query& query)
      : needs_(query.needs),
        takes_tasks_(query.filters.tasks != TaskChoice::kThreads),
        summarises_(source.history && !query.exact),
        max_samples_(query.max_samples != 0 ? query.max_samples
                     : source.history       ? kMaxHistorySamples
                                            : kMaxFileSamples),
        selection_(source, query.filters,
                   {.totals_suffice = summarises_,
                    .finds_idle = true,
                    .finds_wakers = needs_.causes,
                    .may_read_again = needs_.may_read_again,
                    .max_spans = max_samples_}) {}

  absl::StatusOr<Profile> Run() && {
    PERFD_TRY(FoldSelection());
    // Roll-ups tell quickly whether there are too many samples. There are not, so read them.
    if (needs_.instants == Instants::kAll && samples_in_roll_ups_ > 0) {
      selection_.NeedSamples();
      PERFD_TRY(FoldSelection());
    }
    if (gave_up_on_wakers_ && has_wakers_) {
      expects_wakers_ = true;
      PERFD_TRY(FoldSelection());
    }
    if (!needs_.events && !selection_.timeless_event().empty()) return NoTime();
    Profile profile{std::move(*fold_).Finish()};
    fold_.reset();
    profile.warnings = selection_.warnings();
    if (needs_.instants == Instants::kAll) PERFD_TRY(TurnTotalsIntoSamples(profile));
    profile.narrowed = selection_.rejected_any();
    profile.lacks_threads = selection_.splits_processes();
    profile.has_tasks = selection_.has_tasks();
    profile.of_tasks = profile.has_tasks && takes_tasks_;
    profile.of_operations = selection_.filters_spans();
    if (needs_.causes && has_wakers_) PERFD_TRY(AddWakers(profile));
    profile.idle = selection_.FindIdle(profile.tables());
    return profile;
  }

 private:
  absl::Status FoldSelection() {
    return selection_.VisitOrRestart([&](DecodedBatch& decoded) { return Add(decoded); },
                                     [&] { Restart(); });
  }

  void Restart() {
    fold_.emplace(Fold::Options{.max_rows = summarises_ ? kMaxHistoryRows : SIZE_MAX,
                                .keep_samples = needs_.instants != Instants::kNone,
                                .make_importer = selection_.Importers(needs_.stacks)});
    samples_in_roll_ups_ = 0;
    has_wakers_ = gave_up_on_wakers_ = false;
  }

  absl::Status Add(DecodedBatch& decoded) {
    Batch& batch = decoded.batch;
    if (!needs_.causes || !selection_.filters_spans()) {
      std::erase_if(batch.spans, [&](const Span& span) {
        return !needs_.keeps_span || !needs_.keeps_span(decoded.tables, span);
      });
    }
    KeepNeededWakeups(*fold_, batch);
    if (!needs_.memory) batch.holdings.clear();
    if (!needs_.events) batch.events.clear();
    const auto is_woken = [&](const auto& row) {
      const Site& site = decoded.tables[row.site];
      return site.waker_thread != ThreadId{} || site.owner != ThreadId{};
    };
    has_wakers_ = has_wakers_ || batch.health.wakeups_logged ||
                  std::ranges::any_of(batch.samples, is_woken) ||
                  std::ranges::any_of(batch.totals, is_woken);
    if (needs_.instants == Instants::kAll) return AddWithInstants(decoded);
    if (!needs_.memory) KeepOnlyExits(batch);
    if (fold_->keeps_samples() && !IsWorthKeepingSamples(batch)) fold_->StopKeepingSamples();
    fold_->Add(decoded);
    return absl::OkStatus();
  }

  void KeepNeededWakeups(const Fold& fold, Batch& batch) const {
    if (needs_.causes && fold.sums().wakeups.size() + batch.wakeups.size() <= kMaxWakeups) return;
    std::erase_if(batch.wakeups, [&](const Wakeup& row) { return !needs_.causes || !row.birth; });
    batch.health.wakeups_logged = false;
  }

  static void KeepOnlyExits(Batch& batch) {
    std::erase_if(batch.memory, [](const MemoryReading& row) { return row.rss_bytes != 0; });
  }

  bool IsWorthKeepingSamples(const Batch& next) {
    const size_t count = fold_->sums().samples.size() + next.samples.size();
    if (!next.totals.empty() || count > max_samples_ || fold_->is_full()) return false;
    if (takes_tasks_ || needs_.shows_samples) return true;
    gave_up_on_wakers_ = !has_wakers_ && !expects_wakers_ && count > kSamplesToFindAWaker;
    return !gave_up_on_wakers_;
  }

  absl::Status AddWithInstants(DecodedBatch& decoded) {
    Batch& batch = decoded.batch;
    if (summarises_) {
      for (const Total& total : std::exchange(batch.totals, {})) {
        AddCount(samples_in_roll_ups_, total.samples);
      }
    }
    const Sums& held = fold_->sums();
    if (samples_in_roll_ups_ + held.samples.size() + held.spans.size() + batch.samples.size() +
            batch.spans.size() >
        max_samples_) {
      return TooManySamples();
    }
    fold_->Add(decoded);
    return absl::OkStatus();
  }

  absl::Status NoTime() const {
    return absl::FailedPreconditionError(fmt::format(
        "this source measures {:.60} and no time; see it with `perfd-ctl report --view events`",
        selection_.timeless_event()));
  }

  absl::Status TooManySamples() const {
    return absl::ResourceExhaustedError(fmt::format(
        "this needs the time of each sample, and more than {} are selected; narrow them with "
        "--since, --until or --process, or raise --max-samples",
        FormatCount(max_samples_)));
  }

  absl::Status TurnTotalsIntoSamples(Profile& profile) const {
    std::vector<Sample> samples;
    for (const Total& total : profile.totals) {
      if (samples.size() + total.weight_ns / kLongestSampleNs > max_samples_) {
        return TooManySamples();
      }
      for (TotalNs left_ns = total.weight_ns; left_ns > 0; left_ns -= kLongestSampleNs) {
        samples.push_back({0, static_cast<int64_t>(std::min(left_ns, kLongestSampleNs)),
                           total.thread, total.site});
      }
      profile.timed = false;
    }
    profile.samples.insert(profile.samples.begin(), samples.begin(), samples.end());
    profile.totals = {};
    return absl::OkStatus();
  }

  absl::Status AddWakers(Profile& profile) {
    if (!profile.timed) return absl::OkStatus();
    bool too_many = !profile.has_instants();
    if (!too_many && (profile.narrowed || profile.of_operations)) {
      Fold fold({.keep_samples = true, .make_importer = selection_.Importers(needs_.stacks)});
      const absl::Status read = selection_.VisitWakers([&](DecodedBatch& decoded) {
        KeepNeededWakeups(fold, decoded.batch);
        decoded.batch.memory.clear();
        decoded.batch.holdings.clear();
        decoded.batch.events.clear();
        fold.Add(decoded);
        too_many = fold.sums().samples.size() > max_samples_;
        return too_many ? TooManySamples() : absl::OkStatus();
      });
      if (!too_many) PERFD_TRY(read);
      Sums wakers = std::move(fold).Finish();
      Batch rows{.samples = std::move(wakers.samples), .wakeups = std::move(wakers.wakeups)};
      if (too_many) rows = {};
      TableImporter(wakers.tables(), profile.builder).Import(rows);
      profile.waker_samples = std::move(rows.samples);
      profile.wakeups = std::move(rows.wakeups);
      profile.unlogged = std::move(wakers.unlogged);
    }
    if (too_many) {
      profile.notices.emplace_back(
          "there are too many samples to tell what wakers did meanwhile; narrow the time with "
          "--since and --until");
    }
    return absl::OkStatus();
  }

  const Needs& needs_;
  const bool takes_tasks_;
  const bool summarises_;
  const size_t max_samples_;
  Selection selection_;
  std::optional<Fold> fold_;
  int64_t samples_in_roll_ups_ = 0;
  bool has_wakers_ = false;
  bool gave_up_on_wakers_ = false;
  bool expects_wakers_ = false;
};

}  // namespace

absl::StatusOr<Profile> RunQuery(const Source& source, const Query& query) {
  return QueryRun(source, query).Run();
}

}  // namespace perfd
