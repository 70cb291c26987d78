#include "daemon/server/log.h"

#include <fcntl.h>
#include <spdlog/cfg/env.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/dist_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/text.h"
#include "base/units.h"

namespace perfd {
namespace {

constexpr int64_t kRepeatAfterNs = 5 * kSecond;

absl::StatusOr<spdlog::sink_ptr> MakeLogSink(const std::string& file) {
  if (file.empty()) return std::make_shared<spdlog::sinks::stderr_sink_mt>();
  spdlog::file_event_handlers handlers;
  handlers.after_open = [](const std::string&, std::FILE* stream) {
    fcntl(fileno(stream), F_SETFD, FD_CLOEXEC);
  };
  try {
    return std::make_shared<spdlog::sinks::basic_file_sink_mt>(file, false, handlers);
  } catch (const spdlog::spdlog_ex& error) {
    return WithRemedy(absl::FailedPreconditionError(error.what()), "check --log-file");
  }
}

}  // namespace

absl::Status OpenLog(const std::string& file, const std::string& level) {
  // The default logger cannot be replaced while threads use it, but this sink's target can.
  static const auto switchable = [] {
    auto sink = std::make_shared<spdlog::sinks::dist_sink_mt>();
    spdlog::set_default_logger(std::make_shared<spdlog::logger>("perfd", sink));
    spdlog::flush_on(spdlog::level::trace);
    return sink;
  }();
  PERFD_ASSIGN(const spdlog::sink_ptr sink, MakeLogSink(file));
  const bool journal = file.empty() && std::getenv("JOURNAL_STREAM") != nullptr;
  sink->set_pattern(journal ? "%l: %v" : "%Y-%m-%d %T.%e %l: %v");
  switchable->set_sinks({sink});
  spdlog::set_level(spdlog::level::from_str(level));
  spdlog::cfg::load_env_levels();
  return absl::OkStatus();
}

void LogInfo(std::string_view message) { spdlog::info(Printable(message)); }
void LogWarning(std::string_view message) { spdlog::warn(Printable(message)); }

void Problems::Report(std::string_view kind, std::string_view message) {
  std::unique_lock lock(mutex_);
  Latest& latest = kinds_[std::string(kind)];
  latest.kind = kind;
  latest.message = message;
  latest.time_ns = UnixNs();
  if (++latest.count == 1) latest.first_ns = latest.time_ns;
  // Only an administrator causes a bad configuration, and each try needs its answer.
  const bool repeated = latest.count > 1 && MonotonicNs() - latest.logged_ns < kRepeatAfterNs;
  if (repeated && kind != "bad-config") return;
  latest.logged_ns = MonotonicNs();
  lock.unlock();
  LogWarning(message);
}

std::vector<Problems::Latest> Problems::List() const {
  const std::lock_guard lock(mutex_);
  std::vector<Latest> all;
  all.reserve(kinds_.size());
  for (const auto& [kind, latest] : kinds_) all.push_back(latest);
  return all;
}

}  // namespace perfd
