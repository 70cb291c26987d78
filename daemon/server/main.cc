#include <poll.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include <array>
#include <csignal>
#include <cstdio>

#include <fmt/format.h>

#include "base/text.h"
#include "base/version.h"
#include "daemon/server/server.h"
#include "daemon/server/service.h"

namespace perfd {
namespace {

constexpr int kTendIntervalMs = 2000;

struct Signals {
  Event stop;
  Event reload;
};

// Handlers, because a blocked or ignored signal would stay so in the helper programs.
const Signals& CatchSignals() {
  static const Signals& signals = *new Signals;  // a signal can come during exit
  struct sigaction action {};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int number) {
    const int saved = errno;
    if (number == SIGHUP) signals.reload.Set();
    if (number == SIGINT || number == SIGTERM) signals.stop.Set();
    errno = saved;
  };
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ}) {
    sigaction(number, &action, nullptr);
  }
  return signals;
}

// A capture holds a few descriptors for each CPU, and the cache one for each file of code.
void RaiseFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

absl::Status Reload(const std::vector<std::string>& arguments, Settings& running,
                    Service& service) {
  PERFD_ASSIGN(const std::optional<Settings> read, ReadSettings(arguments));
  Settings wanted = read.value_or(running);
  if (const std::string key = NeedsRestart(running, wanted); !key.empty()) {
    return absl::FailedPreconditionError(key + " can only change with a restart");
  }
  PERFD_TRY(OpenLog(wanted.log_file, wanted.log_level));
  PERFD_TRY(service.Configure(wanted));
  if (wanted.state_dir.empty()) wanted.state_dir = running.state_dir;  // history stays open
  running = std::move(wanted);
  LogInfo("reloaded the settings");
  return absl::OkStatus();
}

absl::Status Run(const std::vector<std::string>& arguments) {
  PERFD_ASSIGN(std::optional<Settings> read, ReadSettings(arguments));
  if (!read.has_value()) return absl::OkStatus();
  Settings settings = *std::move(read);
  PERFD_TRY(OpenLog(settings.log_file, settings.log_level));
  const Signals& signals = CatchSignals();
  RaiseFileLimit();
  PERFD_ASSIGN(const auto listener,
               settings.is_private
                   ? Listener::Inherit()
                   : Listener::Bind(settings.socket, settings.group, settings.own_processes));
  const std::string index_dir = settings.state_dir.empty() ? "" : settings.state_dir + "/names";
  PERFD_ASSIGN(const auto objects,
               ObjectStore::Create({.debug_dirs = settings.debug_dirs, .index_dir = index_dir}));
  Service service(*objects);
  PERFD_TRY(service.Configure(settings));
  const Server server(*listener, service);
  LogInfo(fmt::format("perfd {} is listening on {}", Version(),
                      settings.is_private ? "a private socket" : settings.socket));
  if (!settings.is_private) sd_notify(0, "READY=1");

  // A private daemon's standard input closes when its client ends, however it ends.
  std::array<pollfd, 3> ready = {{{signals.stop.fd(), POLLIN},
                                  {settings.is_private ? STDIN_FILENO : -1, POLLIN},
                                  {signals.reload.fd(), POLLIN}}};
  while (true) {
    poll(ready.data(), ready.size(), kTendIntervalMs);
    if (signals.stop.Take() || ready[1].revents != 0) break;
    const absl::Status reloaded =
        signals.reload.Take() ? Reload(arguments, settings, service) : absl::OkStatus();
    if (!reloaded.ok()) {
      OpenLog(settings.log_file, settings.log_level).IgnoreError();
      service.problems().Report("bad-config",
                                Message(WithContext(reloaded, "the old settings stay")));
    }
    if (service.Tend() && !settings.is_private) sd_notify(0, "WATCHDOG=1");
  }
  if (!settings.is_private) sd_notify(0, "STOPPING=1");
  LogInfo("stopping");
  // A hung mount can delay our end, and whoever reads the client's pipe should not wait for that.
  if (settings.is_private) dup2(STDOUT_FILENO, STDERR_FILENO);  // which is /dev/null
  return absl::OkStatus();
}

}  // namespace
}  // namespace perfd

int main(int argc, char** argv) {
  const absl::Status status = perfd::Run({argv + 1, argv + argc});
  if (status.ok()) return 0;
  std::fprintf(stderr, "perfd: %s\n", perfd::Printable(perfd::Message(status)).c_str());
  return absl::IsInvalidArgument(status) ? 2 : 1;
}
