#include "daemon/server/settings.h"

#include <fmt/format.h>

#include "base/file.h"
#include "base/flags.h"
#include "daemon/server/request.h"
#include "proto/channel.h"

namespace perfd {
namespace {

constexpr char kDefaultStateDir[] = "/var/lib/perfd";
constexpr size_t kMaxConfigBytes = 1 << 20;
constexpr int64_t kMinDiskBytes = 4 << 10;

// What the flags write to.
struct Choices {
  Settings settings = {.socket = kDefaultSocket};
  std::string config;
  bool continuous = false;
  CaptureOptions capture = {.frequency_hz = 19,
                            .max_overhead_percent = 1,
                            .wakers = false,
                            .batch_interval_ns = 10 * kSecond,
                            .continuous = true};
};

void DeclareCaptureFlags(Flags& flags, bool& continuous, CaptureOptions& capture) {
  flags.Switch("--continuous", &continuous, "Capture all the time, and keep the history");
  flags.One("--scope-pid", "PID",
            Flags::IntegerIn(1, INT32_MAX, [&](int32_t pid) { capture.pids = {pid}; }),
            "Narrow continuous capture to a process and its descendants");
  flags.Text("--scope-cgroup", "PATH", &capture.cgroup,
             "Narrow continuous capture to a cgroup and those below it");
  flags.One("--frequency", "HZ",
            Flags::IntegerIn(1, kMaxFrequencyHz, [&](int32_t hz) { capture.frequency_hz = hz; }),
            "Samples a second in continuous capture (default: 19)");
  flags.Number("--max-overhead", "PERCENT", &capture.max_overhead_percent, kMinOverheadPercent, 100,
               "The share of any one CPU that continuous capture may use (default: 1)");
  flags.Switch("--wakers", &capture.wakers, "Record who ended each wait in continuous capture");
  flags.Switch(
      "--no-tasks", [&](bool off) { capture.tasks = !off; },
      "Leave goroutines and asyncio tasks out of continuous capture");
  flags.Switch(
      "--no-memory", [&](bool off) { capture.memory = !off; },
      "Do not record who holds memory in continuous capture");
  flags.Switch("--isolated-cpus", &capture.isolated_cpus,
               "Interrupt isolated and nohz_full CPUs too, in continuous capture");
  flags.Switch("--arguments", &capture.arguments.everyones,
               "Keep command lines in history, where every member of the group can read them");
  flags.Size("--max-stack", &capture.max_stack_bytes,
             "The most of a stack to copy in continuous capture (default: 256K)");
}

Flags DeclareDaemonFlags(Choices& choices) {
  Settings& settings = choices.settings;
  Flags flags("perfd",
              "Samples running and blocked stacks for perfd-ctl, and keeps their history.");
  flags.Text("--config", "FILE", &choices.config,
             "A TOML file whose keys are these options' names; read again on SIGHUP");
  flags.Text("--socket", "PATH", &settings.socket,
             fmt::format("Where to listen (default: {})", kDefaultSocket));
  flags.Text("--group", "NAME", &settings.group,
             "The group that may use the daemon, besides root (default: perfd)");
  flags.Switch("--own-processes", &settings.own_processes,
               "Let every other user record and read the processes that they could trace");
  flags.Text("--state-dir", "DIR", &settings.state_dir,
             fmt::format("Where history is kept (default: {})", kDefaultStateDir));
  DeclareCaptureFlags(flags, choices.continuous, choices.capture);
  flags.Duration("--retain", &settings.history.retain_ns, "How long to keep history (default: 7d)");
  flags.Size("--max-disk", &settings.history.max_disk_bytes,
             "The most history to keep (default: 1G)");
  flags.Integer("--max-captures", "N", &settings.max_captures, 0, 32,
                "The most recordings at once, beside continuous capture (default: 8)");
  const auto add_label = [&settings](const std::string& text) -> absl::Status {
    PERFD_ASSIGN(const auto label, ParseLabel(text));
    settings.labels[label.first] = label.second;
    return absl::OkStatus();
  };
  flags.Each("--label", "KEY=VALUE", add_label, "A label for every sample; may be repeated");
  flags.Text("--host", "NAME", &settings.host,
             "What samples call this machine (default: its host name)");
  flags.Texts("--debug-dir", "DIR", &settings.debug_dirs,
              "Look for debug files here as well as in /usr/lib/debug; may be repeated");
  flags.Text("--log-file", "FILE", &settings.log_file, "Log here, instead of to standard error");
  flags.Choice("--log-level", {"debug", "info", "warning", "error"}, &settings.log_level,
               "The least that is logged (default: info)");
  flags.Switch("--private", &settings.is_private, "Serve only the perfd-ctl that started it");
  return flags;
}

absl::StatusOr<Settings> Settle(Choices choices) {
  Settings& settings = choices.settings;
  CaptureOptions& capture = choices.capture;
  if (settings.history.retain_ns < kSecond) {
    return absl::InvalidArgumentError("retain must be at least 1s");
  }
  if (settings.history.max_disk_bytes < kMinDiskBytes) {
    return absl::InvalidArgumentError("max-disk must be at least 4K");
  }
  if (!capture.pids.empty() && !capture.cgroup.empty()) {
    return absl::InvalidArgumentError("give scope-pid or scope-cgroup, not both");
  }
  if (settings.is_private) settings.log_level = "critical";  // its client does the talking
  capture.all = capture.pids.empty() && capture.cgroup.empty();
  capture.target = DescribeScope(capture);
  capture.labels = settings.labels;
  capture.labels_owners = settings.own_processes;
  capture.host = settings.host;
  PERFD_TRY(CheckCaptureOptions(capture));
  if (choices.continuous) {
    settings.continuous = capture;
    if (settings.state_dir.empty()) settings.state_dir = kDefaultStateDir;
  }
  return settings;
}

}  // namespace

absl::StatusOr<std::optional<Settings>> ReadSettings(const std::vector<std::string>& arguments) {
  Choices choices;
  Flags flags = DeclareDaemonFlags(choices);
  const absl::StatusOr<bool> proceed = flags.Parse(arguments);
  PERFD_TRY(WithRemedy(proceed.status(), "see `perfd --help`"));
  if (!*proceed) return std::nullopt;
  if (const std::string config = choices.config; !config.empty()) {
    PERFD_ASSIGN(const std::string text, ReadFile(config, kMaxConfigBytes));
    choices = {};
    PERFD_TRY(WithRemedy(WithContext(flags.ParseToml(text), config), "see `perfd --help`"));
    if (choices.settings.is_private || !choices.config.empty()) {
      return absl::InvalidArgumentError(config + ": config and private are only flags");
    }
    PERFD_TRY(flags.Parse(arguments).status());
  }
  return Settle(std::move(choices));
}

std::string NeedsRestart(const Settings& running, const Settings& wanted) {
  if (running.socket != wanted.socket) return "socket";
  if (running.group != wanted.group) return "group";
  if (running.own_processes != wanted.own_processes) return "own-processes";
  if (running.debug_dirs != wanted.debug_dirs) return "debug-dir";
  const bool moved = !wanted.state_dir.empty() && running.state_dir != wanted.state_dir;
  return moved && !running.state_dir.empty() ? "state-dir" : "";
}

}  // namespace perfd
