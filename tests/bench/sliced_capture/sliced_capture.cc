// usage: sliced_capture continuous|record HELPER FILE PERFD_FLAG...
// The daemon's capture of --scope-pid, written to FILE. It is turned on and off as `perf record
// --control` is: by the lines "enable" and "disable", each answered with "ack", or with "ack late"
// if there was work to finish first.

#include <iostream>

#include "base/file.h"
#include "daemon/server/settings.h"
#include "daemon/session/session.h"

namespace perfd {
namespace {

// A recording takes the flags' rate and budget, which the caller gives.
absl::StatusOr<CaptureOptions> OptionsFor(std::string_view mode, std::vector<std::string> flags) {
  flags.emplace_back("--continuous");
  PERFD_ASSIGN(const std::optional<Settings> settings, ReadSettings(flags));
  if (!settings || !settings->continuous) return absl::InvalidArgumentError("nothing to capture");
  const CaptureOptions& history = *settings->continuous;
  if (mode == "continuous") return history;
  return CaptureOptions{.pids = history.pids,
                        .frequency_hz = history.frequency_hz,
                        .max_overhead_percent = history.max_overhead_percent,
                        .wakers = history.wakers};
}

absl::Status Run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) return absl::InvalidArgumentError("too few arguments");
  PERFD_ASSIGN(const CaptureOptions options,
               OptionsFor(arguments[0], {arguments.begin() + 3, arguments.end()}));
  PERFD_ASSIGN(const auto objects, ObjectStore::Create({.helper_program = arguments[1]}));
  PERFD_ASSIGN(const UniqueFd file, Open(arguments[2], O_WRONLY | O_CREAT | O_TRUNC));
  const auto store = [&](const EncodedBatch& batch) {
    const bool stored = WriteAll(file.get(), batch.bytes).ok() &&
                        (!options.continuous || fdatasync(file.get()) == 0);
    return stored ? SinkAnswer::kContinue : SinkAnswer::kStop;
  };
  PERFD_ASSIGN(const auto session, Session::Start(options, *objects, store, [](const auto&) {}));
  bool enabled = true;
  for (std::string line; std::getline(std::cin, line);) {
    const bool was_enabled = std::exchange(enabled, line == "enable");
    if (enabled && !was_enabled) session->Resume();
    const bool was_busy = !enabled && was_enabled && session->Pause();
    std::cout << (was_busy ? "ack late\n" : "ack\n") << std::flush;
  }
  if (!enabled) session->Resume();
  return absl::OkStatus();
}

}  // namespace
}  // namespace perfd

int main(int argc, char** argv) {
  const absl::Status status = perfd::Run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
