#include <map>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "cli/monitor/status.h"
#include "proto/control.pb.h"
#include "proto/tables.h"

namespace perfd {
namespace {

double InSeconds(int64_t ns) { return ns / 1e9; }

std::string MetricLabel(std::string_view name, const std::string& value) {
  return fmt::format(
      "{}=\"{}\"", name,
      absl::StrReplaceAll(ValidUtf8(value), {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}));
}

// The text format wants each metric's series together, under one heading.
class Metrics {
 public:
  // A name that ends in _total is a counter.
  void Add(std::string_view name, std::string_view help, double value,
           const std::string& labels = "") {
    std::string& text = families_[std::string(name)];
    if (text.empty()) {
      text = fmt::format("# HELP perfd_{0} {1}\n# TYPE perfd_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    }
    text += fmt::format("perfd_{}{} {}\n", name, labels.empty() ? "" : "{" + labels + "}", value);
  }

  std::string Text() const {
    std::string all;
    for (const auto& [name, text] : families_) all += text;
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

void MeasureDaemon(Metrics& out, const pb::DaemonStatus& status) {
  const pb::KernelStatus& kernel = status.kernel();
  out.Add("info", "The release, and the kernel that it runs on.", 1,
          MetricLabel("version", status.version()) + "," + MetricLabel("kernel", kernel.release()));
  for (const auto& [feature, present] :
       {std::pair("btf", kernel.btf()), std::pair("resume_hook", !kernel.resume_hook().empty()),
        std::pair("uprobes", kernel.uprobes())}) {
    out.Add("kernel_feature", "Whether the kernel has it.", present,
            MetricLabel("feature", feature));
  }
  out.Add("uptime_seconds", "Time since the daemon started.", InSeconds(status.uptime_ns()));
  out.Add("cpu_seconds_total", "The daemon's own CPU time.", InSeconds(status.cpu_ns()));
  out.Add("resident_bytes", "The daemon's own memory.", status.rss_bytes());
  out.Add("captures", "Captures that are running.", status.captures_size());
  out.Add("max_captures", "The limit on recordings at once.", status.max_captures());
}

void MeasureCapture(Metrics& out, const pb::CaptureStatus& capture) {
  const std::string which =
      MetricLabel("capture", capture.continuous() ? "continuous" : std::to_string(capture.id()));
  out.Add("capture_asked_hertz", "The sampling rate asked for.", capture.frequency_hz(), which);
  out.Add("capture_hertz", "The sampling rate now.", CurrentFrequencyHz(capture), which);
  out.Add("capture_overhead_ratio", "The share of the machine's CPU in the latest batch.",
          capture.overhead_percent() / 100, which);
  out.Add("capture_busiest_cpu_overhead_ratio", "The share of the CPU that bears the most.",
          capture.busiest_cpu_overhead_percent() / 100, which);
  out.Add("capture_max_overhead_ratio", "The budget.", capture.max_overhead_percent() / 100, which);
  out.Add("capture_shedding_level", "1 while the budget lengthens a period.", capture.shedding(),
          which);
  out.Add("capture_part_time", "1 while the scheduler is watched part-time.",
          int{capture.part_time()}, which);
  out.Add("capture_threads", "Threads in the latest batch.", capture.threads(), which);
  out.Add("capture_samples_total", "Samples taken.", capture.samples(), which);
  out.Add("capture_stream_bytes_total", "Bytes of batches.", capture.stream_bytes(), which);
  out.Add("capture_cost_seconds_total", "CPU time of probes, daemon and helpers.",
          InSeconds(capture.cost_ns()), which);
  for (const auto& [cause, count] : capture.losses()) {
    out.Add("capture_lost_events_total", "Events dropped, by cause.", count,
            which + "," + MetricLabel("cause", cause));
  }
}

void MeasureCache(Metrics& out, const pb::CacheStatus& cache) {
  out.Add("cache_files", "Files of code held.", cache.files());
  out.Add("cache_rules", "Unwind rules held.", cache.rules());
  out.Add("cache_names", "Named addresses held.", cache.names());
  out.Add("helper_cpu_seconds_total", "The helpers' CPU time.", InSeconds(cache.helper_cpu_ns()));
  out.Add("helper_resident_bytes", "The helpers' memory.", cache.helper_rss_bytes());
  out.Add("helper_failures_total", "Helpers that crashed or hung.", cache.helper_failures());
}

void MeasureHistory(Metrics& out, const pb::HistoryStatus& history) {
  out.Add("history_segments", "Segments on disk.", history.segments());
  out.Add("history_bytes", "The size of history.", history.size_bytes());
  out.Add("history_roll_up_bytes", "The part of that size that is roll-ups.",
          history.roll_up_bytes());
  out.Add("history_segments_without_roll_up", "Segments that a query must read in full.",
          history.segments_without_roll_up());
  out.Add("history_max_bytes", "The limit on the size of history.", history.max_disk_bytes());
  out.Add("history_begin_timestamp_seconds", "Where it begins.", InSeconds(history.begin_ns()));
  out.Add("history_end_timestamp_seconds", "Where it ends.", InSeconds(history.end_ns()));
}

void MeasureStalls(Metrics& out, const pb::DaemonStatus& status) {
  out.Add("stalls", "Files and processes that do not answer.", status.stalls_size());
  for (const pb::Stall& stall : status.stalls()) {
    out.Add("stall_begin_timestamp_seconds", "When each stopped answering.",
            InSeconds(stall.since_ns()), MetricLabel("what", stall.what()));
  }
}

void MeasureShipper(Metrics& out, const pb::DaemonStatus& status, const pb::Shipper& shipper) {
  const std::string which = MetricLabel("destination", shipper.destination());
  out.Add("shipper_lag_seconds", "History not yet shipped.",
          InSeconds(ShipperLagNs(status, shipper)), which);
  out.Add("shipper_expired_seconds_total", "History that expired unsent.",
          InSeconds(shipper.expired_ns()), which);
  out.Add("shipper_rejected_batches_total", "Batches that the server refused for good.",
          shipper.rejected_batches(), which);
}

}  // namespace

std::string StatusPrometheus(const pb::DaemonStatus& status) {
  Metrics out;
  MeasureDaemon(out, status);
  for (const pb::CaptureStatus& capture : status.captures()) MeasureCapture(out, capture);
  MeasureCache(out, status.cache());
  MeasureStalls(out, status);
  if (status.has_history()) MeasureHistory(out, status.history());
  for (const pb::Shipper& shipper : status.shippers()) MeasureShipper(out, status, shipper);
  for (const pb::Problem& problem : status.problems()) {
    out.Add("problems_total", "Trouble that the daemon carried on from.", problem.count(),
            MetricLabel("kind", problem.kind()));
  }
  return out.Text();
}

}  // namespace perfd
