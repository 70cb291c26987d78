#include <limits>

#include <google/protobuf/wire_format_lite.h>

#include "proto/batch_codec.h"
#include "proto/columns.h"

namespace perfd {
namespace {

// Times, weights and counters are below this (the year 2116), so that two can be added.
constexpr uint64_t kQuantityLimit = uint64_t{1} << 62;

// One more than the largest value that a field of each type may hold.
uint64_t Limit(const Tables& t, StringId) { return t.strings.size(); }
uint64_t Limit(const Tables& t, ModuleId) { return t.modules.size(); }
uint64_t Limit(const Tables& t, FrameId) { return t.frames.size(); }
uint64_t Limit(const Tables& t, StackId) { return t.stacks.size(); }
uint64_t Limit(const Tables& t, ProcessId) { return t.processes.size(); }
uint64_t Limit(const Tables& t, ThreadId) { return t.threads.size(); }
uint64_t Limit(const Tables&, State) { return std::size(kStateNames); }
uint64_t Limit(const Tables&, Reason) { return std::size(kReasonNames); }
uint64_t Limit(const Tables&, FrameKind) { return std::size(kFrameKindNames); }
uint64_t Limit(const Tables&, Cut) { return std::size(kCutNames); }
uint64_t Limit(const Tables&, WakerKind) { return std::size(kWakerKindNames); }
uint64_t Limit(const Tables&, FrameRole) { return Index(FrameRole::kInterpreter) + 1; }
uint64_t Limit(const Tables&, Naming) { return Index(Naming::kNothing) + 1; }
uint64_t Limit(const Tables&, bool) { return 2; }
uint64_t Limit(const Tables&, int32_t) { return uint64_t{1} << 31; }
uint64_t Limit(const Tables&, uint32_t) { return uint64_t{1} << 32; }
uint64_t Limit(const Tables&, int64_t) { return kQuantityLimit; }

template <class Field>
bool InRange(const Tables& tables, uint64_t value) {
  if constexpr (std::is_same_v<Field, uint64_t>) {
    return true;
  } else {
    return value < Limit(tables, Field{});
  }
}

// Appends the message's rows. False if its columns disagree or a value is out of range.
template <class Row, class Message>
bool ReadRows(Message* message, const Tables& tables, std::vector<Row>& rows) {
  const size_t before = rows.size();
  bool first = true;
  bool valid = true;
  Columns(*message, [&]<class Column, class Field>(Column* column, Field Row::*member) {
    const size_t count = column->size();
    if (std::exchange(first, false) && count <= kMaxBatchRows) rows.resize(before + count);
    if (count != 0 && count != rows.size() - before) valid = false;
    uint64_t value = 0;
    for (size_t i = 0; valid && i < count; ++i) {
      value = (kDifferences<Column> ? value : 0) + static_cast<uint64_t>(column->Get(i));
      valid = InRange<Field>(tables, value);
      if (valid) rows[before + i].*member = static_cast<Field>(value);
    }
  });
  return valid;
}

bool ReadStacks(pb::Stacks* message, Tables& tables) {
  const size_t before = tables.stacks.size();
  if (!ReadRows(message, tables, tables.stacks)) return false;
  for (size_t id = before; id < tables.stacks.size(); ++id) {
    if (Index(tables.stacks[id].callers) >= id) return false;  // would be a cycle
  }
  return true;
}

bool ReadProcesses(pb::Processes* message, Tables& tables) {
  size_t id = tables.processes.size();
  if (!ReadRows(message, tables, tables.processes)) return false;
  if (id + message->labels_size() != tables.processes.size()) return false;
  for (pb::Labels& labels : *message->mutable_labels()) {
    if (!ReadRows(&labels, tables, tables.processes[id++].labels)) return false;
  }
  return true;
}

bool ReadTables(pb::Batch& message, Tables& tables) {
  if (static_cast<size_t>(message.strings_size()) > kMaxBatchRows) return false;
  for (const std::string& text : message.strings()) tables.strings.push_back(ValidUtf8(text));
  return ReadRows(message.mutable_modules(), tables, tables.modules) &&
         ReadRows(message.mutable_frames(), tables, tables.frames) &&
         ReadStacks(message.mutable_stacks(), tables) &&
         ReadProcesses(message.mutable_processes(), tables) &&
         ReadRows(message.mutable_threads(), tables, tables.threads) &&
         ReadRows(message.mutable_sites(), tables, tables.sites);
}

bool ReadSamples(pb::Samples* message, const Tables& tables, std::vector<SiteId>& last_sites,
                 Batch& batch) {
  std::vector<PackedSample> rows;
  if (!ReadRows(message, tables, rows)) return false;
  last_sites.resize(tables.threads.size());
  batch.samples.reserve(rows.size());
  uint64_t end_ns = 0;
  for (const PackedSample& row : rows) {
    if (row.site > tables.sites.size()) return false;
    SiteId& site = last_sites[Index(row.thread)];
    if (row.site != 0) site = static_cast<SiteId>(row.site - 1);
    const bool follows = !batch.samples.empty() && batch.samples.back().thread == row.thread;
    const uint64_t time_ns = (follows ? end_ns : batch.begin_ns) +
                             google::protobuf::internal::WireFormatLite::ZigZagDecode64(row.gap_ns);
    end_ns = time_ns + row.weight_ns;
    if (time_ns >= kQuantityLimit || end_ns >= kQuantityLimit) return false;
    batch.samples.push_back({static_cast<int64_t>(time_ns), row.weight_ns, row.thread, site});
  }
  return true;
}

bool IsQuantity(int64_t value) { return static_cast<uint64_t>(value) < kQuantityLimit; }

bool ReadHealth(const pb::Health& message, Health& health) {
  if (message.shedding() > Index(Shedding::kNoScheduler)) return false;
  health = {message.period_ns(), message.cost_ns(), message.capacity_ns(),
            static_cast<Shedding>(message.shedding())};
  for (const pb::Loss& loss : message.losses()) {
    if (!IsQuantity(loss.count())) return false;
    health.losses[ValidUtf8(loss.cause())] = loss.count();
  }
  return IsQuantity(health.period_ns) && IsQuantity(health.cost_ns) &&
         IsQuantity(health.capacity_ns);
}

Origin ReadOrigin(const pb::Origin& message) {
  return {ValidUtf8(message.perfd_version()),
          ValidUtf8(message.host()),
          ValidUtf8(message.target()),
          message.frequency_hz(),
          message.cpus(),
          message.continuous()};
}

}  // namespace

absl::StatusOr<Batch> BatchDecoder::Decode(std::string_view bytes) {
  pb::Batch message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::DataLossError("not a protobuf message");
  }
  if (message.has_origin()) origin_ = ReadOrigin(message.origin());
  Batch batch{.begin_ns = message.begin_ns(), .end_ns = message.end_ns(), .last = message.last()};
  for (const std::string& notice : message.notices()) batch.notices.push_back(ValidUtf8(notice));
  const bool valid = IsQuantity(batch.begin_ns) && IsQuantity(batch.end_ns) &&
                     ReadTables(message, tables_) &&
                     ReadSamples(message.mutable_samples(), tables_, last_sites_, batch) &&
                     ReadRows(message.mutable_ledgers(), tables_, batch.ledgers) &&
                     ReadRows(message.mutable_memory(), tables_, batch.memory) &&
                     ReadRows(message.mutable_spans(), tables_, batch.spans) &&
                     ReadRows(message.mutable_calls(), tables_, batch.calls) &&
                     ReadHealth(message.health(), batch.health);
  if (!valid) return absl::DataLossError("a value is out of range");
  return batch;
}

}  // namespace perfd
