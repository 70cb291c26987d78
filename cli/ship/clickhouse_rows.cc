// The hashes here are the same as in schema 1, so that a row replaces its migrated predecessor.
// That is why they take enumerators by number, though the columns hold names.

#include "cli/ship/clickhouse_rows.h"

#include "cli/query/service.h"
#include "cli/text/labels.h"

namespace perfd {
namespace {

// Forgetting only costs sending rows again.
constexpr size_t kMostRemembered = 200'000;

// The innermost function that is not the kernel's or an interpreter's own.
std::string LeafLabel(const Tables& tables, const Site& site) {
  if (site.stack == StackId{})
    return std::string(site.cut == Cut::kUnsampled ? kUnsampledLabel : kNoStackLabel);
  for (StackId rest = site.stack; rest != StackId{}; rest = tables[rest].callers) {
    const Frame& frame = tables[tables[rest].frame];
    if (frame.kind != FrameKind::kKernel && frame.role == FrameRole::kOrdinary) {
      return FunctionLabel(tables, frame);
    }
  }
  return FunctionLabel(tables, tables[tables[site.stack].frame]);
}

RowWriter FramePlace(const Tables& tables, const Frame& frame) {
  const Module& module = tables[frame.module];
  return RowWriter().Add(FunctionLabel(tables, frame), frame.function != StringId{},
                         tables[frame.file], frame.line, tables[module.path],
                         tables[module.build_id], frame.entry);
}

uint64_t FrameHash(const Tables& tables, const Frame& frame) {
  return FramePlace(tables, frame).Add(frame.kind, frame.role, frame.inlined).Hash();
}

RowWriter FrameColumns(const Tables& tables, const Frame& frame) {
  return FramePlace(tables, frame).Add(Name(frame.kind), Name(frame.role), frame.inlined);
}

// The last of them stands in the key for the others, and for the segment.
std::string SourceColumns(const Tables& tables, ProcessId id, uint64_t segment_id) {
  const Process& process = tables[id];
  std::vector<std::string> labels;
  for (const auto& [key, value] : process.labels) {
    if (tables[key] != kServiceLabel) labels.push_back(tables[key] + "=" + tables[value]);
  }
  RowWriter columns;
  columns.Add(ServiceOf(tables, process), tables[process.host], tables[process.name],
              tables[process.cgroup], tables[process.unit], tables[process.container], labels);
  return columns.Add(RowWriter(columns).Add(segment_id).Hash()).bytes();
}

// By host, so that what a host sends again replaces its earlier copy. A file may hold several
// hosts, and any of them will do.
uint32_t ShardKey(const Tables& tables) {
  return static_cast<uint32_t>(RowWriter().Add(tables[tables.processes.back().host]).Hash());
}

}  // namespace

bool NewRows::Add(uint64_t id, DayNumber day, const std::function<RowWriter()>& content) {
  const auto known = sent_.find(id);
  if (known != sent_.end() && known->second >= day) return false;
  DayNumber& added = added_[id];
  if (added >= day) return false;
  added = day;
  rows.Add(id, day).Append(content().bytes());
  rows.Add(shard_key_);
  return true;
}

void NewRows::MarkSent() {
  if (sent_.size() > kMostRemembered) sent_.clear();
  for (const auto& [id, day] : added_) sent_[id] = day;
}

ClickHouseRows::ClickHouseRows(const MinuteTotals& minutes, DaysSent& frames_sent,
                               DaysSent& stacks_sent)
    : frames(frames_sent, ShardKey(minutes.tables())),
      stacks(stacks_sent, ShardKey(minutes.tables())),
      tables_(minutes.tables()),
      segment_id_(minutes.segment_id()) {
  for (const MinuteTotal& total : minutes.threads().Unsent()) AddTime(total, samples);
  for (const MinuteTotal& total : minutes.tasks().Unsent()) {
    AddTime(total, task_samples);
    task_samples.Add(UseStack(total.key.created_at, total.key.time_ns));
  }
  for (const MinuteTotal& total : minutes.events().Unsent()) {
    const EventType& type = tables_[total.key.event];
    AddSource(total.key, events);
    events.Add(tables_[type.name], tables_[type.unit], UseStack(total.key.site, total.key.time_ns),
               total.amount, total.samples);
  }
}

void ClickHouseRows::AddSource(const MinuteKey& key, RowWriter& to) {
  std::string& source = sources_[key.process];
  if (source.empty()) source = SourceColumns(tables_, key.process, segment_id_);
  to.Append(source);
  to.Add(static_cast<uint32_t>(key.time_ns / kSecond));
}

void ClickHouseRows::AddTime(const MinuteTotal& total, RowWriter& to) {
  const MinuteKey& key = total.key;
  const Site& site = tables_[key.site];
  AddSource(key, to);
  to.Add(key.idle, Name(site.state), Name(site.reason), UseStack(key.site, key.time_ns),
         total.amount, total.period_ns, Name(site.waits_for), total.samples,
         static_cast<float>(total.variance));
}

uint64_t ClickHouseRows::UseStack(SiteId site, int64_t time_ns) {
  const auto day = static_cast<DayNumber>(std::max<int64_t>(1, time_ns / kDay));
  const auto [entry, is_new] = stack_ids_.try_emplace({site, day});
  if (is_new) entry->second = AddStack(tables_[site], day);
  return entry->second;
}

uint64_t ClickHouseRows::AddStack(const Site& site, DayNumber day) {
  const std::vector<FrameId> rows = tables_.FramesOf(site.stack);
  std::vector<uint64_t> ids;
  ids.reserve(rows.size());
  for (const FrameId row : rows) {
    const auto [entry, is_new] = frame_ids_.try_emplace(row);
    if (is_new) entry->second = FrameHash(tables_, tables_[row]);
    ids.push_back(entry->second);
  }
  const uint64_t id = RowWriter().Add(site.cut, ids).Hash();
  const bool is_new = stacks.Add(
      id, day, [&] { return RowWriter().Add(LeafLabel(tables_, site), Name(site.cut), ids); });
  for (size_t at = 0; is_new && at < rows.size(); ++at) {
    frames.Add(ids[at], day, [&] { return FrameColumns(tables_, tables_[rows[at]]); });
  }
  return id;
}

}  // namespace perfd
