// Sends totals to the fleet's tables.

#include <fmt/format.h>

#include "cli/fleet/retention.h"
#include "cli/fleet/table_definitions.h"
#include "cli/ship/clickhouse_rows.h"
#include "cli/ship/destination.h"
#include "cli/source/gzip.h"

namespace perfd {
namespace {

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
  absl::Status Send(const MinuteTotals& minutes, Sender& sender) override {
    ClickHouseRows rows(minutes, frames_sent_, stacks_sent_);
    PERFD_ASSIGN(const bool has_frames, Insert(kFramesTable, rows.frames.rows, sender));
    PERFD_ASSIGN(const bool has_stacks, Insert(kStacksTable, rows.stacks.rows, sender));
    if (has_frames) rows.frames.MarkSent();
    if (has_frames && has_stacks) rows.stacks.MarkSent();
    if (UnixNs() - minutes.end_ns() > schema_.retain_days * kDay && !std::exchange(warned_, true)) {
      warn_(
          fmt::format("the fleet keeps {} days, and will drop these older samples; raise "
                      "--retain of `perfd-ctl fleet init` to keep them",
                      schema_.retain_days));
    }
    PERFD_TRY(Insert(kSamplesTable, rows.samples, sender).status());
    PERFD_TRY(Insert(kTaskSamplesTable, rows.task_samples, sender).status());
    return Insert(kEventsTable, rows.events, sender).status();
  }

 private:
  absl::StatusOr<bool> Insert(std::string_view table, const RowWriter& rows, Sender& sender) {
    if (rows.bytes().empty()) return true;
    // A gzip body that is cut short commits nothing.
    PERFD_ASSIGN(const std::string body, Gzip(rows.bytes()));
    return sender.Send(fmt::format("{}.rowbinary.gz", table), body,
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
