#include "fold/recording_writer.h"

#include <algorithm>

namespace perfd {
namespace {

// Keeps a batch within the stream's limits even if each of its samples brings a new, deep stack.
constexpr size_t kRowsPerBatch = 16 << 10;

// The rows of one piece of the batch. False if it has none.
bool CopyPiece(const Batch& whole, size_t number, Batch& piece) {
  const auto copy = [&](auto member) {
    const auto& rows = whole.*member;
    const auto start = [&](size_t n) { return std::min(n * kRowsPerBatch, rows.size()); };
    (piece.*member).assign(rows.begin() + start(number), rows.begin() + start(number + 1));
    return (piece.*member).size();
  };
  const auto copy_all = [&](auto... members) { return (copy(members) + ...); };
  return copy_all(&Batch::samples, &Batch::ledgers, &Batch::memory, &Batch::spans, &Batch::calls,
                  &Batch::totals, &Batch::late_names, &Batch::wakeups, &Batch::events,
                  &Batch::task_samples, &Batch::task_ledgers, &Batch::task_totals,
                  &Batch::holdings) > 0;
}

int64_t Storable(TotalNs ns) { return static_cast<int64_t>(std::min(ns, TotalNs{1} << 61)); }

}  // namespace

absl::Status RecordingWriter::Add(DecodedBatch& decoded) {
  if (decoded.starts_segment || importer_ == nullptr) {
    segment_.emplace(decoded.origin);
    used_ = {};
    importer_ = make_importer_ ? make_importer_(decoded.tables, used_)
                               : std::make_unique<TableImporter>(decoded.tables, used_);
  }
  Batch& whole = decoded.batch;
  // What is said of the whole batch goes with its first piece.
  Batch piece{.health = whole.health, .notices = std::move(whole.notices)};
  for (size_t number = 0; CopyPiece(whole, number, piece) || number == 0; ++number) {
    piece.begin_ns = whole.begin_ns;
    piece.end_ns = whole.end_ns;
    importer_->Import(piece);
    if (piece != Batch{}) PERFD_TRY(Write(std::move(piece)));
    piece = {.health = {.period_ns = whole.health.period_ns,
                        .wakeups_logged = whole.health.wakeups_logged}};
  }
  return absl::OkStatus();
}

absl::Status RecordingWriter::Add(const Sums& sums) {
  // A batch has one origin and one period, so empty batches give the others.
  const Quality& quality = sums.quality;
  const Batch empty{sums.begin_ns, sums.end_ns};
  for (const Origin& origin : sums.origins) {
    DecodedBatch named{empty, sums.tables(), origin, /*starts_segment=*/true};
    named.batch.health.period_ns = quality.shortest_period_ns;
    PERFD_TRY(Add(named));
  }
  const Origin none;
  DecodedBatch rows{empty, sums.tables(), none, /*starts_segment=*/sums.origins.empty()};
  Batch& batch = rows.batch;
  batch.samples = sums.samples;
  batch.totals = sums.totals;
  for (const TotalLedger& ledger : sums.ledgers) AppendLedger(ledger, batch.ledgers);
  batch.memory = sums.memory;
  batch.holdings = sums.holdings;
  batch.events = sums.events;
  batch.spans = sums.spans;
  batch.calls = sums.calls;
  batch.late_names = sums.late_names;
  batch.notices = sums.notices;
  batch.health = {.period_ns = quality.longest_period_ns,
                  .cost_ns = Storable(quality.cost_ns),
                  .capacity_ns = Storable(quality.capacity_ns),
                  .shedding = quality.worst_shedding,
                  .losses = quality.losses,
                  .thinned = quality.thinned,
                  .merged_threads = quality.merged_threads,
                  .trap_ns = quality.trap_ns,
                  .missing_ns = quality.missing_ns,
                  .part_time_ns = quality.part_time_ns,
                  .busiest_cost_ns = Storable(quality.busiest_cost_ns)};
  return Add(rows);
}

absl::Status RecordingWriter::AddTasks(const Sums& sums) {
  if (sums.empty()) return absl::OkStatus();
  const Origin origin = sums.origins.empty() ? Origin{} : sums.origins.front();
  DecodedBatch rows{{sums.begin_ns, sums.end_ns}, sums.tables(), origin, /*starts_segment=*/true};
  rows.batch.task_samples = sums.samples;
  rows.batch.task_totals = sums.totals;
  for (const TotalLedger& ledger : sums.ledgers) AppendLedger(ledger, rows.batch.task_ledgers);
  return Add(rows);
}

absl::Status RecordingWriter::Finish() {
  return Write({.begin_ns = end_ns_, .end_ns = end_ns_, .last = true});
}

absl::Status RecordingWriter::Write(Batch batch) {
  if (!segment_) segment_.emplace(Origin{});
  end_ns_ = std::max(end_ns_, batch.end_ns);
  PERFD_ASSIGN(const std::string bytes, segment_->Write(used_.tables(), std::move(batch)));
  return sink_(bytes);
}

}  // namespace perfd
