// Summaries as rows of the tables in schema.cc.

#include <fmt/core.h>

#include "cli/fleet/destination.h"
#include "cli/fleet/schema.h"
#include "cli/formats/gzip.h"
#include "cli/text/labels.h"

namespace perfd {
namespace {

using Day = uint16_t;  // since 1970, as ClickHouse's Date
// By content hash: the latest day that the server has the row for.
using DaysSent = absl::flat_hash_map<uint64_t, Day>;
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

// The rows of a table of content that are new to the server.
class NewRows {
 public:
  explicit NewRows(DaysSent& sent) : sent_(sent) {}

  // A row goes again on each day that it is used, which is what keeps it from expiring. Returns
  // whether it is new.
  bool Add(uint64_t id, Day day, const std::function<RowWriter()>& content) {
    const auto known = sent_.find(id);
    if (known != sent_.end() && known->second >= day) return false;
    Day& added = added_[id];
    if (added >= day) return false;
    added = day;
    rows.Add(id, day).Append(content().bytes());
    return true;
  }

  void MarkSent() {
    if (sent_.size() > kMostRemembered) sent_.clear();
    for (const auto& [id, day] : added_) sent_[id] = day;
  }

  RowWriter rows;

 private:
  DaysSent& sent_;
  DaysSent added_;
};

// The rows for what one summary has not yet sent.
class Shipment {
 public:
  Shipment(const Summary& summary, DaysSent& frames_sent, DaysSent& stacks_sent)
      : frames(frames_sent), stacks(stacks_sent), summary_(summary), tables_(summary.tables()) {}

  void Add(const Summary::Total& total) {
    const Site& site = tables_[total.site];
    const auto day = static_cast<Day>(std::max<int64_t>(1, total.time_ns / kDay));
    const auto [stack, is_new] = stack_hashes_.try_emplace({total.site, day});
    if (is_new) stack->second = AddStack(site, day);
    samples.Append(SourceColumns(total.process));
    samples.Add(static_cast<uint32_t>(total.time_ns / kSecond), total.idle, site.state, site.reason,
                stack->second, total.weight_ns, total.period_ns);
  }

  NewRows frames;
  NewRows stacks;
  RowWriter samples;

 private:
  // The last of them stands in the key for the others, and for the segment.
  const std::string& SourceColumns(ProcessId id) {
    std::string& known = sources_[id];
    if (!known.empty()) return known;
    const Process& process = tables_[id];
    std::vector<std::string> labels;
    for (const auto& [key, value] : process.labels) {
      if (tables_[key] != kServiceLabel) labels.push_back(tables_[key] + "=" + tables_[value]);
    }
    RowWriter columns;
    columns.Add(summary_.ServiceOf(id), tables_[process.host], tables_[process.name],
                tables_[process.cgroup], tables_[process.unit], tables_[process.container], labels);
    return known = columns.Add(RowWriter(columns).Add(summary_.segment_id()).Hash()).bytes();
  }

  RowWriter FrameColumns(FrameId id) const {
    const Frame& frame = tables_[id];
    const Module& module = tables_[frame.module];
    return RowWriter().Add(FunctionLabel(tables_, frame), frame.function != StringId{},
                           tables_[frame.file], frame.line, tables_[module.path],
                           tables_[module.build_id], frame.entry, frame.kind, frame.role,
                           frame.inlined);
  }

  uint64_t AddStack(const Site& site, Day day) {
    const std::vector<FrameId> rows = tables_.FramesOf(site.stack);
    std::vector<uint64_t> hashes;
    hashes.reserve(rows.size());
    for (const FrameId row : rows) {
      const auto [entry, is_new] = frame_hashes_.try_emplace(row);
      if (is_new) entry->second = FrameColumns(row).Hash();
      hashes.push_back(entry->second);
    }
    const uint64_t id = RowWriter().Add(site.cut, hashes).Hash();
    const bool is_new = stacks.Add(
        id, day, [&] { return RowWriter().Add(LeafLabel(tables_, site), site.cut, hashes); });
    for (size_t at = 0; is_new && at < rows.size(); ++at) {
      frames.Add(hashes[at], day, [&] { return FrameColumns(rows[at]); });
    }
    return id;
  }

  const Summary& summary_;
  const Tables& tables_;
  absl::flat_hash_map<ProcessId, std::string> sources_;
  absl::flat_hash_map<FrameId, uint64_t> frame_hashes_;
  absl::flat_hash_map<std::pair<SiteId, Day>, uint64_t> stack_hashes_;
};

class ClickHouseDestination : public Destination {
 public:
  ClickHouseDestination(ClickHouse server, Warner warn)
      : server_(std::move(server)), warn_(std::move(warn)) {}

  std::string Name() const override { return server_.url() + "/" + server_.options().database; }

  absl::Status Check() override {
    PERFD_ASSIGN(Schema schema, ReadSchema(server_));
    if (schema.written_ns != schema_.written_ns) {  // the tables may be new
      frames_sent_.clear();
      stacks_sent_.clear();
    }
    schema_ = std::move(schema);
    if (const absl::Status status = ExpireOldDays(server_, schema_); !status.ok()) {
      warn_(Message(WithContext(status, "cannot drop expired days")));
    }
    return absl::OkStatus();
  }

  // What a row refers to goes before it, so that no reader meets an unknown id.
  absl::Status Send(const Summary& summary, Courier& courier) override {
    Shipment shipment(summary, frames_sent_, stacks_sent_);
    for (const Summary::Total& total : summary.Unsent()) shipment.Add(total);
    PERFD_ASSIGN(const bool has_frames, Insert("frames", shipment.frames.rows, courier));
    PERFD_ASSIGN(const bool has_stacks, Insert("stacks", shipment.stacks.rows, courier));
    if (has_frames) shipment.frames.MarkSent();
    if (has_frames && has_stacks) shipment.stacks.MarkSent();
    if (UnixNs() - summary.end_ns() > schema_.retain_days * kDay && !std::exchange(warned_, true)) {
      warn_(
          fmt::format("the fleet keeps {} days, and will drop these older samples; raise "
                      "--retain of `perfd-ctl fleet init` to keep them",
                      schema_.retain_days));
    }
    return Insert("samples", shipment.samples, courier).status();
  }

 private:
  absl::StatusOr<bool> Insert(std::string_view table, const RowWriter& rows, Courier& courier) {
    if (rows.bytes().empty()) return true;
    // A gzip body that is cut short commits nothing.
    PERFD_ASSIGN(const std::string body, Gzip(rows.bytes()));
    return courier.Deliver(fmt::format("{}.rowbinary.gz", table), body,
                           [&] { return server_.Insert(table, body); });
  }

  ClickHouse server_;
  Warner warn_;
  Schema schema_;
  DaysSent frames_sent_;
  DaysSent stacks_sent_;
  bool warned_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Destination>> MakeClickHouseDestination(const std::string& url,
                                                                       const FleetOptions& options,
                                                                       Warner warn) {
  PERFD_ASSIGN(ClickHouse server, ClickHouse::Create(url, options));
  return std::make_unique<ClickHouseDestination>(std::move(server), std::move(warn));
}

}  // namespace perfd
