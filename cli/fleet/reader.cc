#include "cli/fleet/reader.h"

#include <optional>

#include <fmt/format.h>

#include "cli/fleet/columns.h"
#include "cli/fleet/selection.h"
#include "cli/fleet/sql.h"
#include "cli/fleet/stack_lookup.h"
#include "cli/fleet/table_definitions.h"
#include "proto/totals.h"

namespace perfd {
namespace {

// Keeping more apart would multiply the rows of the answer.
constexpr size_t kMostHostsKeptApart = 16;
// These three bound the memory.
constexpr size_t kMostTotalsInBatch = 50'000;
constexpr size_t kMostStacksInBatch = 2'000;
constexpr size_t kMostRowsInSegment = 500'000;

// "03-01 03:10", so that a period fits in a report's heading.
std::string DayAndMinute(int64_t unix_ns) { return FormatTime(unix_ns).substr(5, 11); }

Origin FleetOrigin(const TimeWindow& window) {
  return {.target = fmt::format("the fleet, {} to {}", DayAndMinute(window.begin_ns),
                                DayAndMinute(std::min(window.end_ns, UnixNs()))),
          .continuous = true};
}

// States are a closed list, so time in any other is unaccounted for.
State StateFromName(std::string_view name) {
  for (const State state : {State::kRunning, State::kRunnable, State::kBlocked}) {
    if (Name(state) == name) return state;
  }
  return State::kLost;
}

absl::StatusOr<bool> HasFewHosts(ClickHouse& server, const FleetSelection& selection) {
  PERFD_ASSIGN(const uint64_t hosts,
               server.SelectNumber(fmt::format(
                   "SELECT toUInt64(count()) FROM (SELECT DISTINCT host FROM {} WHERE {} LIMIT {})",
                   server.Table(kSamplesTable), selection.samples, kMostHostsKeptApart + 1)));
  return hosts <= kMostHostsKeptApart;
}

// In the order of their stacks, so that each stack is looked up about once.
std::string SumsSql(const ClickHouse& server, const FleetSelection& selection, bool by_host,
                    bool of_tasks) {
  const std::string_view task_columns = of_tasks ? ", idle, created_at" : "";
  return fmt::format(
      "SELECT {0} AS kept_host, service, process, state, reason, waits_for, stack, {1}, "
      "sum(sample_count), sum(variance), max(period_ns){5} FROM {2} FINAL WHERE {3} "
      "GROUP BY {4}service, process, state, reason, waits_for, stack{5} ORDER BY stack",
      by_host ? "host" : "''", SqlWideSum("weight_ns"),
      server.Table(of_tasks ? kTaskSamplesTable : kSamplesTable), selection.samples,
      by_host ? "host, " : "", task_columns);
}

// Turns the rows of SumsSql into batches.
class SumsToBatches {
 public:
  SumsToBatches(ClickHouse& server, Origin origin, const BatchVisitor& visit)
      : server_(server), origin_(std::move(origin)), visit_(visit) {
    StartSegment();
  }

  absl::Status Add(RowReader& row, bool of_task) {
    if (pending_.size() == kMostTotalsInBatch || stack_ids_.size() >= kMostStacksInBatch) {
      PERFD_TRY(Emit(/*last=*/false));
    }
    PendingTotal& pending = pending_.emplace_back();
    pending.total.thread = ReadThread(row);
    pending.site = ReadFleetSite(row);
    WideSum weight;
    int64_t period_ns = 0;
    row.Get(pending.stack_id, weight.high, weight.low, pending.total.samples,
            pending.total.variance, period_ns);
    pending.total.weight_ns = weight.value();
    period_ns_ = std::max(period_ns_, period_ns);
    if (of_task) ReadTask(row, pending);
    if (stack_ids_.empty() || stack_ids_.back() != pending.stack_id) {
      stack_ids_.push_back(pending.stack_id);
    }
    return absl::OkStatus();
  }

  absl::Status Finish() { return Emit(/*last=*/true); }

 private:
  struct PendingTotal {
    Total total;  // without its site
    Site site;    // without its stack and cut
    uint64_t stack_id = 0;
    Crowd crowd{};  // none for a thread
    uint64_t creator_id = 0;
  };

  // The fleet has no kinds of waits, but it knows which tasks were idle.
  void ReadTask(RowReader& row, PendingTotal& pending) {
    uint8_t idle = 0;
    row.Get(idle, pending.creator_id);
    pending.crowd = idle != 0 ? Crowd::kAwaitingWork : Crowd::kBusy;
    if (idle != 0 && pending.site.state == State::kBlocked)
      pending.site.wait_kind = WaitKind::kForWork;
    stack_ids_.push_back(pending.creator_id);
  }

  void StartSegment() {
    builder_ = TableBuilder();
    stacks_.emplace(server_, builder_);
    starts_segment_ = true;
  }

  ThreadId ReadThread(RowReader& row) {
    std::string host;
    std::string service;
    std::string name;
    row.Get(host, service, name);
    const ProcessId process =
        builder_.Add(Process{.host = builder_.Add(host),
                             .name = builder_.Add(name),
                             .labels = {{builder_.Add(kServiceLabel), builder_.Add(service)}}});
    const std::string title = service == name ? name : fmt::format("{}: {}", service, name);
    return builder_.Add(Thread{.process = process, .name = builder_.Add(title)});
  }

  Total Complete(PendingTotal pending) {
    const FleetStack stack = stacks_->Get(pending.stack_id);
    pending.site.stack = stack.stack;
    pending.site.cut = stack.cut;
    pending.total.site = builder_.Add(pending.site);
    if (pending.crowd != Crowd::kOneTask) {
      Thread thread = builder_.tables()[pending.total.thread];
      thread.task = builder_.Add(
          Task{.created_at = stacks_->Get(pending.creator_id).stack, .crowd = pending.crowd});
      pending.total.thread = builder_.Add(thread);
    }
    // A long wait is counted in its first minute, which may not be selected.
    pending.total.samples = std::max<int64_t>(pending.total.samples, 1);
    // Rows migrated from schema 1 have a variance whatever their site.
    if (!IsEstimate(pending.site)) pending.total.variance = 0;
    return pending.total;
  }

  absl::Status Emit(bool last) {
    PERFD_TRY(stacks_->Fetch(stack_ids_));
    Batch batch{.health = {.period_ns = std::exchange(period_ns_, 0)}, .last = last};
    for (const PendingTotal& pending : pending_) {
      (pending.crowd == Crowd::kOneTask ? batch.totals : batch.task_totals)
          .push_back(Complete(pending));
    }
    if (stacks_->incomplete() && !std::exchange(warned_, true)) {
      batch.notices.emplace_back("the fleet lacks some stacks or frames; see the shippers' logs");
    }
    pending_.clear();
    stack_ids_.clear();
    DecodedBatch decoded{std::move(batch), builder_.tables(), origin_,
                         std::exchange(starts_segment_, false)};
    PERFD_TRY(visit_(decoded));
    if (builder_.tables().Rows() > kMostRowsInSegment) StartSegment();
    return absl::OkStatus();
  }

  ClickHouse& server_;
  Origin origin_;
  const BatchVisitor& visit_;
  bool warned_ = false;
  // Of the segment.
  TableBuilder builder_;
  std::optional<StackLookup> stacks_;
  bool starts_segment_ = false;
  // Of the batch.
  std::vector<PendingTotal> pending_;
  std::vector<uint64_t> stack_ids_;
  int64_t period_ns_ = 0;
};

}  // namespace

Site ReadFleetSite(RowReader& row) {
  std::string state;
  std::string reason;
  std::string waits_for;
  row.Get(state, reason, waits_for);
  return {.state = StateFromName(state),
          .reason = FromName<Reason>(reason),
          .waits_for = FromName<WaitsFor>(waits_for)};
}

absl::Status ReadFleet(ClickHouse& server, const Filters& filters, const BatchVisitor& visit) {
  PERFD_TRY(ReadSchema(server).status());
  PERFD_ASSIGN(const FleetSelection selection, SelectInFleet(server, filters));
  PERFD_ASSIGN(const bool by_host, HasFewHosts(server, selection));
  SumsToBatches batches(server, FleetOrigin(selection.window), visit);
  for (const bool of_tasks : {false, true}) {
    if (of_tasks && filters.tasks == TaskChoice::kThreads) break;
    PERFD_TRY(server.SelectMany(SumsSql(server, selection, by_host, of_tasks),
                                [&](RowReader& row) { return batches.Add(row, of_tasks); }));
  }
  return batches.Finish();
}

}  // namespace perfd
