#include "cli/monitor/status.h"

#include <cstdio>

#include "cli/client/daemon.h"
#include "cli/commands/commands.h"
#include "proto/control.pb.h"

namespace perfd {
namespace {

class StatusCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Switch("--json", &json_, "Print JSON");
    flags.Switch("--prometheus", &prometheus_, "Print metrics in Prometheus's text format");
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (json_ && prometheus_)
      return absl::InvalidArgumentError("give --json or --prometheus, not both");
    PERFD_ASSIGN(const auto daemon, Daemon::Reach({invocation.socket, invocation.standalone}));
    if (daemon->is_private() && !invocation.standalone) {
      Warn("no daemon is running, so this is a private one; sudo systemctl start perfd");
    }
    const auto render = json_ ? StatusJson : prometheus_ ? StatusPrometheus : StatusText;
    pb::Request request;
    request.mutable_status();
    PERFD_TRY(daemon->Ask(request, [&](const pb::Response& response) {
      std::fputs(render(response.status()).c_str(), stdout);
      return absl::OkStatus();
    }));
    return 0;
  }

 private:
  bool json_ = false;
  bool prometheus_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeStatus() { return std::make_unique<StatusCommand>(); }

}  // namespace perfd
