#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/monitor/status.h"
#include "cli/text/overhead.h"
#include "proto/control.pb.h"
#include "proto/tables.h"

namespace perfd {
namespace {

// A heading in the margin, which later lines of its section leave blank.
void AddLine(std::string& out, std::string_view heading, const std::string& text) {
  out += fmt::format("{:<10}{}\n", heading, Printable(ValidUtf8(text)));
}

void AddKernel(std::string& out, const pb::KernelStatus& kernel) {
  AddLine(out, "kernel",
          fmt::format("{} · BTF: {} · resume hook: {} · uprobes: {}", kernel.release(),
                      kernel.btf() ? "yes" : "no",
                      kernel.resume_hook().empty() ? "none" : kernel.resume_hook(),
                      kernel.uprobes() ? "yes" : "no"));
  for (const pb::MissingFeature& missing : kernel.missing()) {
    AddLine(out, "", fmt::format("lacks {}, so {}", missing.option(), missing.effect()));
  }
  if (!kernel.refusal().empty()) AddLine(out, "", "cannot capture: " + kernel.refusal());
}

void AddCapture(std::string& out, const pb::CaptureStatus& capture) {
  AddLine(out, fmt::format("  #{}", capture.id()),
          fmt::format("{} · {} · for {}", capture.target(),
                      capture.continuous() ? "continuous" : fmt::format("user {}", capture.uid()),
                      FormatDuration(capture.elapsed_ns())));
  AddLine(out, "",
          fmt::format("so far: {} · worst shedding: {}",
                      OverheadLabel(capture.cost_ns(), capture.capacity_ns()),
                      SheddingName(capture.worst_shedding())));
  AddLine(out, "",
          fmt::format("now: {:.1f} Hz of {} asked · scheduler watched {} · shedding: {}",
                      CurrentFrequencyHz(capture), capture.frequency_hz(),
                      capture.part_time() ? "part-time" : "full-time",
                      SheddingName(capture.shedding())));
  AddLine(out, "",
          fmt::format("now: {:.2f}% of the CPUs · {:.2f}% of the busiest, of {}% allowed",
                      capture.overhead_percent(), capture.busiest_cpu_overhead_percent(),
                      capture.max_overhead_percent()));
  std::string losses;
  for (const auto& [cause, count] :
       std::map<std::string, int64_t>(capture.losses().begin(), capture.losses().end())) {
    losses += fmt::format("{}{} {}", losses.empty() ? "" : ", ", FormatCount(count), cause);
  }
  AddLine(out, "",
          fmt::format("{} threads · {} samples · {} · lost: {}", FormatCount(capture.threads()),
                      FormatCount(capture.samples()), FormatSize(capture.stream_bytes()),
                      losses.empty() ? "none" : losses));
}

void AddHistory(std::string& out, const pb::HistoryStatus& history) {
  AddLine(out, "history",
          history.segments() == 0
              ? "empty so far"
              : FormatTime(history.begin_ns()) + " to " + FormatTime(history.end_ns()));
  AddLine(out, "",
          fmt::format("{} of {} · {} segment{} in {} · kept for {}",
                      FormatSize(history.size_bytes()), FormatSize(history.max_disk_bytes()),
                      history.segments(), history.segments() == 1 ? "" : "s", history.directory(),
                      FormatDuration(history.retain_ns())));
  const int64_t lacking = history.segments_without_roll_up();
  AddLine(out, "",
          fmt::format("roll-ups take {} of that · {} segment{} without one",
                      FormatSize(history.roll_up_bytes()), lacking, lacking == 1 ? "" : "s"));
}

void AddCache(std::string& out, const pb::CacheStatus& cache) {
  AddLine(out, "cache",
          fmt::format("{} files · {} unwind rules · {} names", FormatCount(cache.files()),
                      FormatCount(cache.rules()), FormatCount(cache.names())));
  AddLine(
      out, "helpers",
      fmt::format("{} of CPU · {} resident · {} failures", FormatDuration(cache.helper_cpu_ns()),
                  FormatSize(cache.helper_rss_bytes()), cache.helper_failures()));
}

void AddShipper(std::string& out, const pb::DaemonStatus& status, const pb::Shipper& shipper) {
  AddLine(out, "shipper",
          fmt::format("{} · lag {} · {} expired unsent · {} batches rejected · as of {}",
                      shipper.destination(), FormatDuration(ShipperLagNs(status, shipper)),
                      FormatDuration(shipper.expired_ns()), shipper.rejected_batches(),
                      FormatTime(shipper.reported_ns())));
  if (!shipper.error().empty()) AddLine(out, "", "retrying: " + shipper.error());
}

}  // namespace

double CurrentFrequencyHz(const pb::CaptureStatus& capture) {
  return capture.period_ns() > 0 ? 1e9 / capture.period_ns() : capture.frequency_hz();
}

std::string_view SheddingName(uint32_t shedding) {
  static constexpr std::array kNames = {"none", "longer-period", "no-wakers", "no-scheduler"};
  return shedding < kNames.size() ? kNames[shedding] : "unknown";
}

int64_t ShipperLagNs(const pb::DaemonStatus& status, const pb::Shipper& shipper) {
  const pb::HistoryStatus& history = status.history();
  return std::max<int64_t>(
      history.end_ns() - std::max(shipper.shipped_until_ns(), history.begin_ns()), 0);
}

std::string StatusText(const pb::DaemonStatus& status) {
  std::string out;
  AddLine(out, "perfd",
          fmt::format("{} · pid {} · up {} · {} of CPU · {} resident", status.version(),
                      status.pid(), FormatDuration(status.uptime_ns()),
                      FormatDuration(status.cpu_ns()), FormatSize(status.rss_bytes())));
  AddKernel(out, status.kernel());
  const auto continuous =
      std::ranges::count(status.captures(), true, &pb::CaptureStatus::continuous);
  AddLine(out, "captures",
          fmt::format("{} continuous · {} on demand, of at most {}", continuous,
                      status.captures_size() - continuous, status.max_captures()));
  for (const pb::CaptureStatus& capture : status.captures()) AddCapture(out, capture);
  if (status.has_history()) {
    AddHistory(out, status.history());
  } else {
    AddLine(out, "history", "none is kept; start perfd with --continuous");
  }
  if (status.has_cache()) AddCache(out, status.cache());
  for (const pb::Shipper& shipper : status.shippers()) AddShipper(out, status, shipper);
  for (const pb::Stall& stall : status.stalls()) {
    AddLine(out, "stalled",
            fmt::format("{} has not answered since {}; only its own stacks are cut", stall.what(),
                        FormatTime(stall.since_ns())));
  }
  for (const pb::Problem& problem : status.problems()) {
    AddLine(out, "problem",
            fmt::format("{} ×{}, last at {}: {}", problem.kind(), problem.count(),
                        FormatTime(problem.time_ns()), problem.message()));
  }
  return out;
}

}  // namespace perfd
