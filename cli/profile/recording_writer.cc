#include "cli/profile/recording_writer.h"

#include <algorithm>

#include "proto/stream.h"

namespace perfd {
namespace {

// Keeps a batch within the stream's limits even if each of its samples brings a new, deep stack.
constexpr size_t kRowsPerBatch = 16 << 10;

template <class Row>
std::vector<Row> RowsOfBatch(const std::vector<Row>& rows, size_t batch) {
  const auto start = [&](size_t n) { return std::min(n * kRowsPerBatch, rows.size()); };
  return {rows.begin() + start(batch), rows.begin() + start(batch + 1)};
}

Batch EmptyBatch(const Profile& profile) {
  if (!profile.timed) return {};
  return {.begin_ns = profile.begin_ns, .end_ns = profile.end_ns};
}

absl::Status WriteBatch(SegmentWriter& writer, const Tables& tables, Batch batch,
                        const ByteSink& sink) {
  PERFD_ASSIGN(const std::string bytes, writer.Write(tables, std::move(batch)));
  return sink(bytes);
}

absl::Status WriteProfileRows(const Profile& profile, SegmentWriter& writer, TableBuilder& used,
                              const ByteSink& sink) {
  TableImporter importer(profile.tables(), used);
  const size_t most = std::max({profile.samples.size(), profile.ledgers.size(),
                                profile.memory.size(), profile.spans.size(), profile.calls.size()});
  for (size_t n = 0; n * kRowsPerBatch < most; ++n) {
    Batch batch = EmptyBatch(profile);
    batch.samples = RowsOfBatch(profile.samples, n);
    batch.ledgers = RowsOfBatch(profile.ledgers, n);
    batch.memory = RowsOfBatch(profile.memory, n);
    batch.spans = RowsOfBatch(profile.spans, n);
    batch.calls = RowsOfBatch(profile.calls, n);
    batch.health.period_ns = profile.quality.shortest_period_ns;
    importer.Import(batch);
    PERFD_TRY(WriteBatch(writer, used.tables(), std::move(batch), sink));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteRecording(const Profile& profile, const ByteSink& sink) {
  // A segment has one origin. The last holds the rows, and the others are there to be named.
  for (size_t i = 0; i + 1 < profile.origins.size(); ++i) {
    SegmentWriter writer(profile.origins[i]);
    PERFD_TRY(WriteBatch(writer, Tables{}, EmptyBatch(profile), sink));
  }
  SegmentWriter writer(profile.origins.empty() ? Origin{} : profile.origins.back());
  TableBuilder used;
  PERFD_TRY(WriteProfileRows(profile, writer, used, sink));

  const Quality& quality = profile.quality;
  Batch last = EmptyBatch(profile);
  last.health = {quality.longest_period_ns, quality.cost_ns, quality.capacity_ns,
                 quality.worst_shedding, quality.losses};
  last.notices = profile.notices;
  last.last = true;
  return WriteBatch(writer, used.tables(), std::move(last), sink);
}

}  // namespace perfd
