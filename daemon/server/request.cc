#include "daemon/server/request.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "base/version.h"
#include "bpf/span_records.h"
#include "proto/channel.h"
#include "proto/control.pb.h"
#include "proto/event_kinds.h"

namespace perfd {
namespace {

constexpr size_t kMaxLabels = 64;
constexpr size_t kMaxCountedNames = 64;
constexpr size_t kMaxShipperTextBytes = 2 << 10;
constexpr int64_t kMaxDurationNs = 3650 * kDay;

absl::Status Require(bool condition, std::string_view rule) {
  return condition ? absl::OkStatus() : Error(absl::StatusCode::kInvalidArgument, rule);
}

template <class T>
bool InBounds(T value, std::type_identity_t<T> min, std::type_identity_t<T> max) {
  return value >= min && value <= max;
}

absl::Status CheckOperations(const CaptureOptions& options) {
  PERFD_TRY(Require(options.span_functions.size() <= PERFD_SPAN_FUNCTIONS &&
                        options.counted_functions.size() <= kMaxCountedNames,
                    fmt::format("a capture has at most {} span functions and {} counted ones",
                                int{PERFD_SPAN_FUNCTIONS}, kMaxCountedNames)));
  PERFD_TRY(Require(std::ranges::count(options.span_functions, "") == 0 &&
                        std::ranges::count(options.counted_functions, "") == 0,
                    "a function's name is not empty"));
  return Require(options.from_exec || (!options.runs && options.expected_files.empty()),
                 "only a command has runs and expected files");
}

std::vector<std::string> DistinctTexts(const google::protobuf::RepeatedPtrField<std::string>& all) {
  const std::set<std::string> distinct(all.begin(), all.end());
  return {distinct.begin(), distinct.end()};
}

absl::StatusOr<std::vector<std::string>> DistinctEvents(const pb::CaptureRequest& request) {
  std::vector<std::string> names;
  for (const std::string& name : request.events()) {
    PERFD_ASSIGN(const EventKind* kind, FindEventKind(name));
    if (std::ranges::count(names, kind->name) == 0) names.emplace_back(kind->name);
  }
  PERFD_TRY(Require(names.size() <= PERFD_EVENTS,
                    fmt::format("a capture has at most {} events", int{PERFD_EVENTS})));
  return names;
}

absl::Status CheckKind(const pb::Request& request) {
  switch (request.kind_case()) {
    case pb::Request::kCapture:
      return ToCaptureOptions(request.capture()).status();
    case pb::Request::kHistory:
      return Require(request.history().since_ns() <= request.history().until_ns(),
                     "--since is after --until");
    case pb::Request::kSegment:
      return Require(request.segment().offset_bytes() >= 0, "an offset is never negative");
    case pb::Request::kShipper:
      return Require(request.shipper().ByteSizeLong() <= kMaxShipperTextBytes &&
                         request.shipper().shipped_until_ns() >= 0,
                     "a shipper's report is at most 2 KB, with a time after 1970");
    case pb::Request::kStatus:
    case pb::Request::kList:
      return absl::OkStatus();
    case pb::Request::KIND_NOT_SET:
      break;
  }
  return absl::UnimplementedError("the daemon does not know this request; restart perfd");
}

}  // namespace

absl::StatusOr<pb::Request> ParseRequest(std::string_view bytes) {
  pb::Request request;
  if (bytes.size() > kMaxRequestBytes ||
      !request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::DataLossError("the request is malformed");
  }
  if (request.version() != Version()) {
    return absl::FailedPreconditionError(
        fmt::format("the daemon is version {} and perfd-ctl is version {}; restart the daemon "
                    "(sudo systemctl restart perfd), or use --standalone",
                    Version(), request.version().substr(0, 32)));
  }
  PERFD_TRY(CheckKind(request));
  return request;
}

absl::StatusOr<CaptureOptions> ToCaptureOptions(const pb::CaptureRequest& request) {
  CaptureOptions options;
  options.pids.assign(request.pids().begin(), request.pids().end());
  std::ranges::sort(options.pids);
  options.pids.erase(std::unique(options.pids.begin(), options.pids.end()), options.pids.end());
  options.cgroup = request.cgroup();
  options.all = request.all();
  options.from_exec = request.from_exec();
  options.duration_ns = request.duration_ns();
  if (request.has_fork_depth()) options.fork_depth = request.fork_depth();
  if (request.has_frequency_hz()) options.frequency_hz = request.frequency_hz();
  if (request.has_max_overhead_percent()) {
    options.max_overhead_percent = request.max_overhead_percent();
  }
  if (request.has_wakers()) options.wakers = request.wakers();
  options.tasks = !request.no_tasks();
  options.memory = !request.no_memory();
  options.isolated_cpus = request.isolated_cpus();
  PERFD_ASSIGN(options.events, DistinctEvents(request));
  if (request.has_max_stack_bytes()) options.max_stack_bytes = request.max_stack_bytes();
  if (request.has_batch_interval_ns()) options.batch_interval_ns = request.batch_interval_ns();
  options.span_functions = DistinctTexts(request.span_functions());
  options.counted_functions = DistinctTexts(request.counted_functions());
  options.marks = request.marks();
  options.only_in_spans = request.only_in_spans();
  options.runs = request.runs();
  options.expected_files = DistinctTexts(request.expected_files());
  options.expected_names = DistinctTexts(request.expected_names());
  options.target = request.target().empty() ? DescribeScope(options) : request.target();
  for (const std::string& text : request.labels()) {
    PERFD_ASSIGN(const auto label, ParseLabel(text));
    options.labels[label.first] = label.second;
  }
  PERFD_TRY(CheckCaptureOptions(options));
  return options;
}

absl::Status CheckCaptureOptions(const CaptureOptions& options) {
  const int scopes = !options.pids.empty() + !options.cgroup.empty() + options.all;
  PERFD_TRY(Require(scopes == 1, "a capture needs exactly one of pids, a cgroup, and all"));
  PERFD_TRY(Require(std::ranges::all_of(options.pids, [](int32_t pid) { return pid > 0; }),
                    "a pid is more than 0"));
  PERFD_TRY(Require(!options.from_exec || !options.pids.empty(), "a command needs its pid"));
  PERFD_TRY(Require(options.cgroup.find('\0') == std::string::npos &&
                        ("/" + options.cgroup + "/").find("/../") == std::string::npos,
                    "a cgroup's path may not hold '..'"));
  PERFD_TRY(Require(InBounds(options.frequency_hz, 1, kMaxFrequencyHz),
                    fmt::format("frequency must be from 1 to {}", kMaxFrequencyHz)));
  PERFD_TRY(Require(InBounds(options.max_overhead_percent, kMinOverheadPercent, 100),
                    fmt::format("max-overhead must be from {} to 100", kMinOverheadPercent)));
  PERFD_TRY(Require(InBounds(options.max_stack_bytes, kMinStackBytes, kMaxStackBytes),
                    fmt::format("max-stack must be from {} to {}", FormatSize(kMinStackBytes),
                                FormatSize(kMaxStackBytes))));
  PERFD_TRY(
      Require(InBounds(options.duration_ns, 0, kMaxDurationNs), "a duration is at most ten years"));
  PERFD_TRY(Require(InBounds(options.batch_interval_ns, 50 * kMillisecond, kMinute),
                    "batches are from 50 ms to a minute long"));
  PERFD_TRY(CheckOperations(options));
  return Require(options.labels.size() <= kMaxLabels,
                 fmt::format("a capture has at most {} labels", kMaxLabels));
}

std::string DescribeScope(const CaptureOptions& options) {
  if (options.all) return std::string(kAllProcesses);
  if (!options.cgroup.empty()) return "cgroup " + options.cgroup;
  return fmt::format("pid{} {}", options.pids.size() == 1 ? "" : "s",
                     fmt::join(options.pids, ", "));
}

}  // namespace perfd
