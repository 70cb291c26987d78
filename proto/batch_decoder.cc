#include <limits>

#include "proto/batch_codec.h"
#include "proto/columns.h"
#include "proto/version_1.h"

namespace perfd {
namespace {

// One more than the largest value that a field of each type may hold.
uint64_t Limit(const Tables& t, StringId) { return t.strings.size(); }
uint64_t Limit(const Tables& t, ModuleId) { return t.modules.size(); }
uint64_t Limit(const Tables& t, FrameId) { return t.frames.size(); }
uint64_t Limit(const Tables& t, StackId) { return t.stacks.size(); }
uint64_t Limit(const Tables& t, ProcessId) { return t.processes.size(); }
uint64_t Limit(const Tables& t, ThreadId) { return t.threads.size(); }
uint64_t Limit(const Tables& t, SiteId) { return t.sites.size(); }
uint64_t Limit(const Tables& t, JitAddressId) { return t.jit_addresses.size(); }
uint64_t Limit(const Tables& t, TaskId) { return t.tasks.size(); }
uint64_t Limit(const Tables& t, EventTypeId) { return t.event_types.size(); }
uint64_t Limit(const Tables&, State) { return std::size(kStateNames); }
uint64_t Limit(const Tables&, bool) { return 2; }
uint64_t Limit(const Tables&, int32_t) { return uint64_t{1} << 31; }
uint64_t Limit(const Tables&, uint32_t) { return uint64_t{1} << 32; }
uint64_t Limit(const Tables&, int64_t) { return kQuantityLimit; }

// False if the value is out of range.
template <class Field>
bool ReadField(const Tables& tables, uint64_t value, Field& field) {
  if constexpr (requires { Enumeration(field); }) {
    field = FromNumber<Field>(value);
  } else if constexpr (std::is_same_v<Field, uint64_t>) {
    field = value;
  } else {
    if (value >= Limit(tables, Field{})) return false;
    field = static_cast<Field>(value);
  }
  return true;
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
      valid = ReadField(tables, value, rows[before + i].*member);
    }
  });
  return valid;
}

template <class Row, class Message>
bool ReadLabelledRows(Message* message, const Tables& tables, std::vector<Row>& rows) {
  size_t id = rows.size();
  if (!ReadRows(message, tables, rows) || id + message->labels_size() != rows.size()) return false;
  for (pb::Labels& labels : *message->mutable_labels()) {
    if (!ReadRows(&labels, tables, rows[id++].labels)) return false;
  }
  return true;
}

// Whether each row from `first` on has an earlier one for its parent, so that there is no cycle.
template <class Row, class Id>
bool FormsTree(const std::vector<Row>& rows, size_t first, Id Row::*parent) {
  for (size_t id = first; id < rows.size(); ++id) {
    if (Index(rows[id].*parent) >= id) return false;
  }
  return true;
}

bool ReadTables(pb::Batch& message, Tables& tables) {
  if (static_cast<size_t>(message.strings_size()) > kMaxBatchRows) return false;
  for (const std::string& text : message.strings()) tables.strings.push_back(ValidUtf8(text));
  const size_t stacks = tables.stacks.size();
  const size_t tasks = tables.tasks.size();
  return ReadRows(message.mutable_modules(), tables, tables.modules) &&
         ReadRows(message.mutable_jit_addresses(), tables, tables.jit_addresses) &&
         ReadRows(message.mutable_event_types(), tables, tables.event_types) &&
         ReadRows(message.mutable_frames(), tables, tables.frames) &&
         ReadRows(message.mutable_stacks(), tables, tables.stacks) &&
         FormsTree(tables.stacks, stacks, &Stack::callers) &&
         ReadLabelledRows(message.mutable_processes(), tables, tables.processes) &&
         ReadLabelledRows(message.mutable_tasks(), tables, tables.tasks) &&
         FormsTree(tables.tasks, tasks, &Task::parent) &&
         ReadRows(message.mutable_threads(), tables, tables.threads) &&
         ReadRows(message.mutable_sites(), tables, tables.sites);
}

bool ReadSamples(pb::Samples* message, const Tables& tables, std::vector<SiteId>& last_sites,
                 int64_t begin_ns, std::vector<Sample>& samples) {
  std::vector<PackedSample> rows;
  if (!ReadRows(message, tables, rows)) return false;
  last_sites.resize(tables.threads.size());
  samples.reserve(rows.size());
  uint64_t end_ns = 0;
  for (const PackedSample& row : rows) {
    if (row.site > tables.sites.size()) return false;
    SiteId& site = last_sites[Index(row.thread)];
    if (row.site != 0) site = static_cast<SiteId>(row.site - 1);
    const bool follows = !samples.empty() && samples.back().thread == row.thread;
    const uint64_t time_ns = (follows ? end_ns : begin_ns) + UnZigZag(row.gap_ns);
    end_ns = time_ns + row.weight_ns;
    if (time_ns >= kQuantityLimit || end_ns >= kQuantityLimit) return false;
    samples.push_back({static_cast<int64_t>(time_ns), row.weight_ns, row.thread, site});
  }
  return true;
}

bool ReadTotals(pb::Totals* message, const Tables& tables, std::vector<Total>& totals) {
  std::vector<PackedTotal> rows;
  if (!ReadRows(message, tables, rows)) return false;
  totals.reserve(rows.size());
  const auto square = [](double ns) { return ns * ns; };
  for (const PackedTotal& row : rows) {
    totals.push_back({row.thread, row.site,
                      (TotalNs{row.weight_high_ns} << kQuantityBits) + row.weight_ns, row.samples,
                      row.longest_ns, square(row.deviation_ns), square(row.root_squares_ns)});
  }
  return true;
}

bool IsQuantity(int64_t value) { return static_cast<uint64_t>(value) < kQuantityLimit; }

bool ReadHealth(const pb::Health& message, Health& health) {
  health = {message.period_ns(),
            message.cost_ns(),
            message.capacity_ns(),
            FromNumber<Shedding>(message.shedding()),
            {},
            message.wakeups_logged(),
            message.thinned(),
            message.merged_threads(),
            message.trap_ns(),
            message.missing_ns(),
            message.part_time_ns(),
            message.busiest_cost_ns()};
  for (const pb::Loss& loss : message.losses()) {
    if (!IsQuantity(loss.count())) return false;
    health.losses[ValidUtf8(loss.cause())] = loss.count();
  }
  return IsQuantity(health.period_ns) && IsQuantity(health.cost_ns) &&
         IsQuantity(health.capacity_ns) && IsQuantity(health.merged_threads) &&
         IsQuantity(health.trap_ns) && IsQuantity(health.missing_ns) &&
         IsQuantity(health.part_time_ns) && IsQuantity(health.busiest_cost_ns);
}

Origin ReadOrigin(const pb::Origin& message) {
  return {ValidUtf8(message.perfd_version()),
          ValidUtf8(message.host()),
          ValidUtf8(message.target()),
          message.frequency_hz(),
          message.cpus(),
          message.continuous(),
          ValidUtf8(message.architecture())};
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
  const size_t first_new_frame = tables_.frames.size();
  const bool valid =
      IsQuantity(batch.begin_ns) && IsQuantity(batch.end_ns) && ReadTables(message, tables_) &&
      ReadSamples(message.mutable_samples(), tables_, last_sites_, batch.begin_ns, batch.samples) &&
      ReadSamples(message.mutable_task_samples(), tables_, last_sites_, batch.begin_ns,
                  batch.task_samples) &&
      ReadTotals(message.mutable_totals(), tables_, batch.totals) &&
      ReadTotals(message.mutable_task_totals(), tables_, batch.task_totals) &&
      ReadRows(message.mutable_task_ledgers(), tables_, batch.task_ledgers) &&
      ReadRows(message.mutable_late_names(), tables_, batch.late_names) &&
      ReadRows(message.mutable_wakeups(), tables_, batch.wakeups) &&
      ReadRows(message.mutable_events(), tables_, batch.events) &&
      ReadRows(message.mutable_ledgers(), tables_, batch.ledgers) &&
      ReadRows(message.mutable_memory(), tables_, batch.memory) &&
      ReadRows(message.mutable_holdings(), tables_, batch.holdings) &&
      ReadRows(message.mutable_spans(), tables_, batch.spans) &&
      ReadRows(message.mutable_calls(), tables_, batch.calls) &&
      ReadHealth(message.health(), batch.health);
  if (!valid) return absl::DataLossError("a value is out of range");
  if (version_ == 1) UpgradeFromVersion1(first_new_frame, tables_, origin_, batch);
  return batch;
}

}  // namespace perfd
