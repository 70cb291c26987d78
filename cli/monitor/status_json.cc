#include "cli/monitor/status.h"
#include "cli/text/json.h"
#include "proto/control.pb.h"
#include "proto/tables.h"

namespace perfd {
namespace {

template <class Rows, class ToJson>
std::string ArrayOf(const Rows& rows, ToJson to_json) {
  std::vector<std::string> elements;
  elements.reserve(rows.size());
  for (const auto& row : rows) elements.push_back(to_json(row).str());
  return JsonArray(elements);
}

JsonObject CaptureJson(const pb::CaptureStatus& capture) {
  JsonObject losses;
  for (const auto& [cause, count] : capture.losses()) losses.Integer(cause, count);
  return JsonObject()
      .Integer("id", capture.id())
      .Text("target", capture.target())
      .Bool("continuous", capture.continuous())
      .Integer("uid", capture.uid())
      .Integer("elapsed_ns", capture.elapsed_ns())
      .Integer("frequency_hz", capture.frequency_hz())
      .Number("current_frequency_hz", CurrentFrequencyHz(capture))
      .Number("overhead_percent", capture.overhead_percent())
      .Number("busiest_cpu_overhead_percent", capture.busiest_cpu_overhead_percent())
      .Bool("part_time", capture.part_time())
      .Number("max_overhead_percent", capture.max_overhead_percent())
      .Text("shedding", SheddingName(capture.shedding()))
      .Text("worst_shedding", SheddingName(capture.worst_shedding()))
      .Integer("samples", capture.samples())
      .Integer("threads", capture.threads())
      .Integer("stream_bytes", capture.stream_bytes())
      .Integer("cost_ns", capture.cost_ns())
      .Integer("capacity_ns", capture.capacity_ns())
      .Raw("losses", losses.str());
}

JsonObject MissingJson(const pb::MissingFeature& missing) {
  return JsonObject().Text("option", missing.option()).Text("effect", missing.effect());
}

JsonObject KernelJson(const pb::KernelStatus& kernel) {
  return JsonObject()
      .Text("release", kernel.release())
      .Bool("btf", kernel.btf())
      .TextOrNull("resume_hook", kernel.resume_hook())
      .Bool("uprobes", kernel.uprobes())
      .Raw("missing", ArrayOf(kernel.missing(), MissingJson))
      .TextOrNull("refusal", kernel.refusal());
}

JsonObject CacheJson(const pb::CacheStatus& cache) {
  return JsonObject()
      .Integer("files", cache.files())
      .Integer("rules", cache.rules())
      .Integer("names", cache.names())
      .Integer("helper_cpu_ns", cache.helper_cpu_ns())
      .Integer("helper_rss_bytes", cache.helper_rss_bytes())
      .Integer("helper_failures", cache.helper_failures());
}

JsonObject HistoryJson(const pb::HistoryStatus& history) {
  return JsonObject()
      .Text("directory", history.directory())
      .Integer("segments", history.segments())
      .Integer("size_bytes", history.size_bytes())
      .Integer("begin_ns", history.begin_ns())
      .Integer("end_ns", history.end_ns())
      .Integer("retain_ns", history.retain_ns())
      .Integer("max_disk_bytes", history.max_disk_bytes())
      .Integer("roll_up_bytes", history.roll_up_bytes())
      .Integer("segments_without_roll_up", history.segments_without_roll_up());
}

JsonObject StallJson(const pb::Stall& stall) {
  return JsonObject().Text("what", stall.what()).Integer("since_ns", stall.since_ns());
}

JsonObject ProblemJson(const pb::Problem& problem) {
  return JsonObject()
      .Text("kind", problem.kind())
      .Integer("count", problem.count())
      .Integer("time_ns", problem.time_ns())
      .Text("message", problem.message());
}

}  // namespace

std::string StatusJson(const pb::DaemonStatus& status) {
  const auto shipper_json = [&](const pb::Shipper& shipper) {
    return JsonObject()
        .Text("destination", shipper.destination())
        .Integer("lag_ns", ShipperLagNs(status, shipper))
        .Integer("expired_ns", shipper.expired_ns())
        .Integer("rejected_batches", shipper.rejected_batches())
        .TextOrNull("error", shipper.error())
        .Integer("reported_ns", shipper.reported_ns());
  };
  JsonObject json;
  json.Text("version", status.version())
      .Integer("pid", status.pid())
      .Integer("uptime_ns", status.uptime_ns())
      .Integer("cpu_ns", status.cpu_ns())
      .Integer("rss_bytes", status.rss_bytes())
      .Raw("kernel", KernelJson(status.kernel()).str())
      .Raw("captures", ArrayOf(status.captures(), CaptureJson))
      .Integer("max_captures", status.max_captures())
      .Raw("cache", CacheJson(status.cache()).str())
      .Raw("history", status.has_history() ? HistoryJson(status.history()).str() : "null")
      .Raw("shippers", ArrayOf(status.shippers(), shipper_json))
      .Raw("problems", ArrayOf(status.problems(), ProblemJson))
      .Raw("stalls", ArrayOf(status.stalls(), StallJson));
  return ValidUtf8(json.str()) + "\n";
}

}  // namespace perfd
