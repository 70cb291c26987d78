#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "daemon/capture/options.h"
#include "daemon/history/history.h"

namespace perfd {

// The command line, laid over the configuration file.
struct Settings {
  // These take effect only at the start.
  std::string socket;
  std::string group = "perfd";
  std::string state_dir;  // empty if the daemon keeps no history
  std::vector<std::string> debug_dirs;
  bool own_processes = false;
  bool is_private = false;

  std::string log_file;
  std::string log_level = "info";
  int64_t max_captures = 8;
  History::Limits history;
  std::map<std::string, std::string> labels;  // for every capture
  std::string host;                           // likewise
  std::optional<CaptureOptions> continuous;
};

// None if --help or --version has been printed. An error names the flag or key.
absl::StatusOr<std::optional<Settings>> ReadSettings(const std::vector<std::string>& arguments);

// The first setting that differs and that a running daemon cannot change; or empty.
std::string NeedsRestart(const Settings& running, const Settings& wanted);

}  // namespace perfd
