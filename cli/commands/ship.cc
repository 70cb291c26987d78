#include "cli/commands/commands.h"
#include "cli/ship/follower.h"
#include "cli/ship/state_directory.h"

namespace perfd {
namespace {

class ShipCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Texts("RECORDING", "FILE", &files_, "Recordings to ship (default: the daemon's history)");
    flags.Text("--clickhouse", "URL", &clickhouse_url_,
               "Send to this ClickHouse server's HTTP port");
    flags.Text("--pyroscope", "URL", &pyroscope_url_, "Send to this Grafana Pyroscope server");
    flags.Switch("--once", &once_, "Stop when all the history so far is sent");
    flags.Duration("--interval", &interval_ns_, "How often to send (default: 1m)");
    flags.Text("--state-dir", "DIR", &state_root_,
               "Where to keep the cursor and rejected batches (default: ~/.local/state/perfd)");
    flags.Text("--tenant", "NAME", &tenant_, "The Pyroscope tenant");
    DeclareFleetOptions(flags, options_);
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (clickhouse_url_.empty() == pyroscope_url_.empty()) {
      return absl::InvalidArgumentError("ship needs one of --clickhouse URL and --pyroscope URL");
    }
    if (interval_ns_ < kSecond || interval_ns_ > 30 * kMinute) {
      return absl::InvalidArgumentError("--interval must be from 1s to 30m");
    }
    if (invocation.standalone && files_.empty()) {
      return absl::InvalidArgumentError("a private daemon has no history; leave out --standalone");
    }
    PERFD_ASSIGN(const std::unique_ptr<Destination> destination,
                 pyroscope_url_.empty()
                     ? MakeClickHouseDestination(clickhouse_url_, options_, Warn)
                     : MakePyroscopeDestination(pyroscope_url_, options_.http, tenant_, Warn));
    PERFD_ASSIGN(const std::string directory,
                 StateDirectory(state_root_, invocation.socket, destination->Name()));
    Sender sender({directory + "/rejected", /*gives_up=*/once_ || !files_.empty(), Warn});
    Shipper shipper(*destination, sender, interval_ns_);
    if (files_.empty()) {
      PERFD_TRY(FollowHistory(
          {invocation.socket, directory, destination->Name(), interval_ns_, once_, Warn}, shipper,
          sender));
      return 0;
    }
    PERFD_TRY(shipper.Check());
    for (const std::string& path : files_) PERFD_TRY(ShipFile(path, shipper, Warn));
    return 0;
  }

 private:
  std::vector<std::string> files_;
  std::string clickhouse_url_;
  std::string pyroscope_url_;
  std::string state_root_;
  std::string tenant_;
  FleetOptions options_;
  int64_t interval_ns_ = kFleetIntervalNs;
  bool once_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeShip() { return std::make_unique<ShipCommand>(); }

}  // namespace perfd
