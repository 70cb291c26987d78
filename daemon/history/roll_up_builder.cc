#include "daemon/history/roll_up_builder.h"

#include <fmt/format.h>

#include "fold/fold.h"
#include "fold/recording_writer.h"

namespace perfd {
namespace {

// By level. Each level has an eighth as many roll-ups as the one below, so all of them together
// take about a tenth of a full history's disk.
constexpr size_t kMostRollUpRows[kRollUpLevels] = {16'000, 40'000, 100'000, 200'000};
// Thinning copies the tables. Within the lowest level's rows it would run after almost every batch,
// so there is this much room until the end.
constexpr size_t kLeastWorkingRows = 150'000;
// Tasks are summed apart, or their far greater time would leave threads no rows.
constexpr size_t kRowsPerTaskRow = 4;
// Totals are kept only if they are this many times less work than what they stand for.
constexpr int64_t kLeastSaving = 3;

int64_t RowsOf(const Batch& batch) {
  return std::ssize(batch.samples) + std::ssize(batch.totals) + std::ssize(batch.ledgers) +
         std::ssize(batch.spans) + std::ssize(batch.memory) + std::ssize(batch.task_samples) +
         std::ssize(batch.task_ledgers) + std::ssize(batch.holdings);
}

int64_t RowsOf(const Sums& sums) {
  return static_cast<int64_t>(sums.tables().Rows()) + std::ssize(sums.samples) +
         std::ssize(sums.totals) + std::ssize(sums.ledgers);
}

class RollUpBuilder {
 public:
  RollUpBuilder(const History& history, RollUpStore& store, int level, const std::stop_token& stop)
      : history_(history),
        store_(store),
        stop_(stop),
        most_rows_(kMostRollUpRows[level]),
        fold_({.max_rows = std::max(most_rows_, kLeastWorkingRows), .partial = true}),
        tasks_({.max_rows = kLeastWorkingRows / kRowsPerTaskRow, .partial = true}) {}

  absl::Status AddParts(std::span<const SegmentFile> segments, int level) {
    if (level == 0) return AddSegment(segments.front().number);
    for (size_t part = 0; part < kRollUpParts; ++part) {
      const auto rest = segments.subspan(part * SegmentsAtLevel(level - 1));
      PERFD_ASSIGN(const bool added, AddRollUp(RollUpKeyAt(rest, level - 1).value_or(RollUpKey{})));
      if (!added) PERFD_TRY(AddParts(rest, level - 1));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<RollUp> Finish() && {
    fold_.LowerMaxRows(most_rows_);
    RollUp roll_up{std::move(index_)};
    roll_up.index.AddMergedIds({fold_.merged_ids().begin(), fold_.merged_ids().end()});
    const Sums sums = std::move(fold_).Finish();
    tasks_.LowerMaxRows(std::min(most_rows_, kLeastWorkingRows) / kRowsPerTaskRow);
    const Sums tasks = std::move(tasks_).Finish();
    const int64_t rows = RowsOf(sums) + (tasks.empty() ? 0 : RowsOf(tasks));
    if (kLeastSaving * rows > roll_up.index.size.segment_rows) return roll_up;
    roll_up.index.size.rows = rows;
    RecordingWriter writer([&](std::string_view bytes) {
      roll_up.totals += bytes;
      return absl::OkStatus();
    });
    PERFD_TRY(writer.Add(sums));
    PERFD_TRY(writer.AddTasks(tasks));
    return roll_up;
  }

 private:
  absl::StatusOr<bool> AddRollUp(const RollUpKey& key) {
    if (store_.Find(key).value_or(RollUpStore::Entry{}).size.rows == 0) return false;
    const std::optional<RollUpIndex> index = store_.ReadIndex(key);
    const std::optional<std::string> totals = store_.ReadTotals(key);
    if (!index || !totals) return false;
    index_.Add(*index);
    StreamReader reader;
    reader.Feed(*totals);
    PERFD_TRY(Drain(reader, [](const DecodedBatch&) {}));
    return true;
  }

  absl::Status AddSegment(uint64_t number) {
    size_t processes_noted = 1;
    size_t table_rows = 0;
    const auto note = [&](const DecodedBatch& decoded) {
      const Tables& tables = decoded.tables;
      if (decoded.starts_segment) processes_noted = 1, table_rows = 0;
      for (; processes_noted < tables.processes.size(); ++processes_noted) {
        index_.AddProcess(tables, tables.processes[processes_noted]);
      }
      const size_t new_rows = tables.Rows() - std::exchange(table_rows, tables.Rows());
      index_.size.segment_rows += RowsOf(decoded.batch) + static_cast<int64_t>(new_rows);
    };
    StreamReader reader;
    bool first = true;
    absl::Status read = history_.Read(number, 0, [&](std::string_view piece) {
      if (std::exchange(first, false) && piece.starts_with(std::string(kStreamMagic) + '\1')) {
        index_.size.has_format_1 = true;
      }
      reader.Feed(piece);
      return Drain(reader, note);
    });
    reader.EndOfInput();
    if (read.ok()) read = Drain(reader, note);
    if (!absl::IsDataLoss(read)) return read;
    AddNotice(fmt::format("segment {} of history is damaged: {}", number, Message(read)));
    return absl::OkStatus();
  }

  template <class Note>
  absl::Status Drain(StreamReader& reader, Note note) {
    while (!stop_.stop_requested()) {
      PERFD_ASSIGN(std::optional<DecodedBatch> next, reader.Next());
      if (!next) return absl::OkStatus();
      note(*next);
      AddTasks(*next);
      fold_.Add(*next);
    }
    return absl::CancelledError("the daemon is stopping");
  }

  void AddTasks(DecodedBatch& decoded) {
    Batch& batch = decoded.batch;
    DecodedBatch tasks{{.begin_ns = batch.begin_ns,
                        .end_ns = batch.end_ns,
                        .samples = std::move(batch.task_samples),
                        .ledgers = std::move(batch.task_ledgers),
                        .totals = std::move(batch.task_totals)},
                       decoded.tables,
                       decoded.origin,
                       decoded.starts_segment};
    tasks_.Add(tasks);
  }

  void AddNotice(std::string text) {
    const Tables tables;
    const Origin none;
    DecodedBatch notice{{.notices = {std::move(text)}}, tables, none, /*starts_segment=*/true};
    fold_.Add(notice);
  }

  const History& history_;
  RollUpStore& store_;
  const std::stop_token& stop_;
  const size_t most_rows_;
  Fold fold_;
  Fold tasks_;
  RollUpIndex index_;
};

}  // namespace

absl::StatusOr<RollUp> BuildRollUp(const History& history, RollUpStore& store,
                                   std::span<const SegmentFile> segments, int level,
                                   const std::stop_token& stop) {
  RollUpBuilder builder(history, store, level, stop);
  PERFD_TRY(builder.AddParts(segments, level));
  return std::move(builder).Finish();
}

}  // namespace perfd
