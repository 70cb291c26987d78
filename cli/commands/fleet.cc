#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/fleet/init.h"
#include "cli/fleet/replication.h"
#include "cli/fleet/selection.h"
#include "cli/fleet_views/listings.h"

namespace perfd {
namespace {

constexpr int64_t kLongestRetentionNs = 3650 * kDay;

class FleetCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Choice(
        "ACTION", {"init", "hosts", "outliers"}, &action_,
        "Create or upgrade the schema; list hosts and services; or find hosts unlike their peers");
    flags.Texts("SERVER", "URL", &urls_, "The ClickHouse server; for init, each of a cluster's");
    flags.Texts("--fleet,--clickhouse", "URL", &urls_, "The same as SERVER");
    flags.Text("--cluster", "NAME", &cluster_, "init: shard the tables over this cluster");
    flags.Duration("--retain", &retain_ns_, "init: how many days to keep (default: 30d)");
    flags.Switch("--json", &json_, "Print JSON");
    DeclareFleetOptions(flags, options_);
    DeclareServiceFilter(flags, filters_);
    DeclareFilters(flags, filters_);
  }

  absl::StatusOr<int> Run(const Invocation&) override {
    if (action_.empty() || urls_.empty()) {
      return absl::InvalidArgumentError(
          "fleet needs an action and a URL; see `perfd-ctl fleet --help`");
    }
    if (urls_.size() > 1 && (action_ != "init" || cluster_.empty())) {
      return absl::InvalidArgumentError("only `fleet init --cluster NAME` takes several URLs");
    }
    std::vector<ClickHouse> servers;
    for (const std::string& url : urls_) {
      PERFD_ASSIGN(ClickHouse server, ClickHouse::Create(url, options_));
      servers.push_back(std::move(server));
    }
    if (action_ != "init") {
      PERFD_ASSIGN(const std::vector<std::string> warnings, ReplicaWarnings(servers[0]));
      for (const std::string& warning : warnings) Warn(warning);
    }
    PERFD_ASSIGN(const std::string text, action_ == "init"    ? Init(servers)
                                         : action_ == "hosts" ? Hosts(servers[0])
                                                              : Outliers(servers[0]));
    std::fputs(text.c_str(), stdout);
    return 0;
  }

 private:
  absl::StatusOr<std::string> Init(std::vector<ClickHouse>& servers) const {
    if (retain_ns_ != kUnset &&
        (retain_ns_ % kDay != 0 || retain_ns_ == 0 || retain_ns_ > kLongestRetentionNs)) {
      return absl::InvalidArgumentError("--retain takes whole days, from 1d to 3650d");
    }
    const auto print = [](std::string_view line) {
      fmt::print("{}\n", line);
      std::fflush(stdout);
    };
    const uint32_t retain_days = retain_ns_ == kUnset ? 0 : retain_ns_ / kDay;
    PERFD_ASSIGN(const Schema schema, InitFleet(servers, cluster_, retain_days, print));
    return fmt::format("database {} · schema version {} · {} server{}{} · keeps {} day{}\n",
                       options_.database, kSchemaVersion, servers.size(),
                       servers.size() == 1 ? "" : "s", schema.replicated ? ", replicated" : "",
                       schema.retain_days, schema.retain_days == 1 ? "" : "s");
  }

  absl::StatusOr<std::string> Hosts(ClickHouse& server) const {
    PERFD_ASSIGN(const std::vector<HostReport> reports, ListHosts(server, filters_));
    return json_ ? HostsJson(reports) : HostsText(reports, UnixNs());
  }

  absl::StatusOr<std::string> Outliers(ClickHouse& server) const {
    PERFD_ASSIGN(const auto services, LoadPeers(server, filters_));
    return json_ ? OutliersJson(services) : OutliersText(services);
  }

  static constexpr int64_t kUnset = -1;

  std::string action_;
  std::vector<std::string> urls_;
  std::string cluster_;
  int64_t retain_ns_ = kUnset;
  bool json_ = false;
  FleetOptions options_;
  Filters filters_;
};

}  // namespace

std::unique_ptr<Command> MakeFleet() { return std::make_unique<FleetCommand>(); }

}  // namespace perfd
