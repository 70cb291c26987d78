#include "cli/fleet/fleet_profile.h"

#include <fmt/core.h>

#include "cli/fleet/schema.h"
#include "cli/fleet/selection.h"
#include "cli/fleet/summary.h"
#include "cli/profile/loader.h"
#include "cli/text/labels.h"

namespace perfd {
namespace {

// Keeping more apart would multiply the rows of the answer.
constexpr size_t kMostHostsKeptApart = 16;

struct SummedRow {
  ThreadId thread{};
  State state{};
  Reason reason{};
  uint64_t stack = 0;
  int64_t weight_ns = 0;
};

// A server's word for an enumerator is not to be trusted as an index.
template <class Enum, size_t kSize>
Enum Within(Enum value, const std::string_view (&)[kSize]) {
  return Index(value) < kSize ? value : Enum{};
}

// "03-01 03:10", so that a period fits in a report's heading.
std::string DayAndMinute(int64_t unix_ns) { return FormatTime(unix_ns).substr(5, 11); }

class FleetLoader {
 public:
  FleetLoader(ClickHouse& server, Selection selection)
      : server_(server), selection_(std::move(selection)) {}

  // Rows are shipped before those that refer to them, so they are read after.
  absl::StatusOr<Profile> Load() && {
    PERFD_TRY(ReadSums());
    if (!sums_.empty()) {
      PERFD_TRY(ReadStacks());
      PERFD_TRY(ReadFrames());
    }
    Batch batch{.health = {.period_ns = period_ns_}};
    for (const SummedRow& sum : sums_) {
      Site site = SiteOf(sum.stack);
      site.state = Within(sum.state, kStateNames);
      site.reason = Within(sum.reason, kReasonNames);
      batch.samples.push_back({0, sum.weight_ns, sum.thread, builder_.Add(site)});
    }
    if (incomplete_) {
      batch.notices.emplace_back("the fleet lacks some stacks or frames; see the shippers' logs");
    }
    const TimeWindow& window = selection_.window;
    const std::string target = fmt::format("the fleet, {} to {}", DayAndMinute(window.begin_ns),
                                           DayAndMinute(std::min(window.end_ns, UnixNs())));
    PERFD_TRY(loader_.Add(std::move(batch), {.target = target, .continuous = true}));
    Profile profile = std::move(loader_).Finish();
    profile.timed = false;
    return profile;
  }

 private:
  struct StoredStack {
    Cut cut{};
    std::vector<uint64_t> frames;
  };

  absl::Status ReadSums() {
    const std::string samples = server_.Table("samples");
    size_t hosts = 0;
    std::string host;
    PERFD_TRY(server_.Select(fmt::format("SELECT DISTINCT host FROM {} WHERE {} LIMIT {}", samples,
                                         selection_.samples, kMostHostsKeptApart + 1),
                             [&](RowReader& row) {
                               row.Get(host);
                               ++hosts;
                             }));
    const std::string_view by_host = hosts <= kMostHostsKeptApart ? "host, " : "";
    host.clear();
    return server_.Select(
        fmt::format("SELECT {0}service, process, state, reason, stack, sum(weight_ns), "
                    "max(period_ns) FROM {1} FINAL WHERE {2} "
                    "GROUP BY {0}service, process, state, reason, stack",
                    by_host, samples, selection_.samples),
        [&](RowReader& row) {
          if (!by_host.empty()) row.Get(host);
          ReadSum(row, host);
        });
  }

  void ReadSum(RowReader& row, const std::string& host) {
    std::string service;
    std::string name;
    int64_t period_ns = 0;
    SummedRow& sum = sums_.emplace_back();
    row.Get(service, name, sum.state, sum.reason, sum.stack, sum.weight_ns, period_ns);
    period_ns_ = std::max(period_ns_, period_ns);
    const ProcessId process =
        builder_.Add(Process{.host = builder_.Add(host),
                             .name = builder_.Add(name),
                             .labels = {{builder_.Add(kServiceLabel), builder_.Add(service)}}});
    const std::string title = service == name ? name : fmt::format("{}: {}", service, name);
    sum.thread = builder_.Add(Thread{.process = process, .name = builder_.Add(title)});
  }

  absl::Status ReadStacks() {
    return server_.Select(fmt::format("SELECT id, cut, frames FROM {} WHERE {} LIMIT 1 BY id",
                                      server_.Table("stacks"), selection_.Stacks(server_)),
                          [&](RowReader& row) {
                            uint64_t id = 0;
                            row.Get(id);
                            StoredStack& stack = stacks_[id];
                            row.Get(stack.cut, stack.frames);
                          });
  }

  absl::Status ReadFrames() {
    return server_.Select(
        fmt::format("SELECT id, function, named, file, line, module, build_id, entry, kind, role, "
                    "inlined FROM {} WHERE id GLOBAL IN (SELECT DISTINCT arrayJoin(frames) FROM {} "
                    "WHERE {}) LIMIT 1 BY id",
                    server_.Table("frames"), server_.Table("stacks"), selection_.Stacks(server_)),
        [&](RowReader& row) { ReadFrame(row); });
  }

  void ReadFrame(RowReader& row) {
    uint64_t id = 0;
    uint8_t named = 0;
    uint8_t inlined = 0;
    std::string function;
    std::string file;
    std::string module;
    std::string build_id;
    Frame frame;
    row.Get(id, function, named, file, frame.line, module, build_id, frame.entry, frame.kind,
            frame.role, inlined);
    if (named != 0) frame.function = builder_.Add(function);
    frame.file = builder_.Add(file);
    frame.module = builder_.Add(Module{builder_.Add(module), builder_.Add(build_id)});
    frame.offset = frame.entry;
    frame.kind = Within(frame.kind, kFrameKindNames);
    frame.inlined = inlined != 0;
    frames_[id] = builder_.Add(frame);
  }

  // With only its stack and cut.
  Site SiteOf(uint64_t stack) {
    const auto [site, is_new] = sites_.try_emplace(stack);
    if (!is_new) return site->second;
    const StoredStack absent{.frames = {0}};
    const auto found = stacks_.find(stack);
    const StoredStack& stored = found != stacks_.end() ? found->second : absent;
    site->second.cut = Within(stored.cut, kCutNames);
    for (const uint64_t id : stored.frames) {
      const auto frame = frames_.find(id);
      incomplete_ = incomplete_ || frame == frames_.end();
      const FrameId row = frame != frames_.end()
                              ? frame->second
                              : builder_.Add(Frame{.function = builder_.Add(kUnknownLabel)});
      site->second.stack = builder_.Add(Stack{site->second.stack, row});
    }
    return site->second;
  }

  ClickHouse& server_;
  Selection selection_;
  ProfileLoader loader_;
  TableBuilder& builder_ = loader_.builder();
  std::vector<SummedRow> sums_;
  int64_t period_ns_ = 0;
  // By content hash.
  absl::flat_hash_map<uint64_t, StoredStack> stacks_;
  absl::flat_hash_map<uint64_t, FrameId> frames_;
  absl::flat_hash_map<uint64_t, Site> sites_;
  bool incomplete_ = false;
};

}  // namespace

absl::StatusOr<Profile> LoadFleetProfile(ClickHouse& server, const Filters& filters) {
  PERFD_TRY(ReadSchema(server).status());
  PERFD_ASSIGN(Selection selection, Select(server, filters));
  return FleetLoader(server, std::move(selection)).Load();
}

}  // namespace perfd
