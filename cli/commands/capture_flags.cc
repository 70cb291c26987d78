#include "cli/commands/capture_flags.h"

#include "base/text.h"
#include "base/units.h"
#include "proto/channel.h"
#include "proto/control.pb.h"
#include "proto/event_kinds.h"

namespace perfd {

void DeclareScopeFlags(Flags& flags, pb::CaptureRequest* request) {
  const Flags::Parser add_pid =
      Flags::IntegerIn(1, INT32_MAX, [=](int pid) { request->add_pids(pid); });
  const auto add_pids = [=](const std::string& list) {
    const std::vector<std::string_view> pids = Split(list, ',');
    for (const std::string_view pid : pids) PERFD_TRY(add_pid(std::string(pid)));
    return pids.empty() ? add_pid(list) : absl::OkStatus();
  };
  flags.Each("-p,--pid", "PID[,PID]", add_pids, "These processes, and their children");
  flags.Text("--cgroup", "PATH", request->mutable_cgroup(), "This cgroup, and those below it");
  flags.Switch(
      "-a,--all", [=](bool all) { request->set_all(all); }, "Every process");
}

int CountScopes(const pb::CaptureRequest& request) {
  return (request.pids().empty() ? 0 : 1) + (request.cgroup().empty() ? 0 : 1) +
         (request.all() ? 1 : 0);
}

void DeclareSamplingFlags(Flags& flags, pb::CaptureRequest* request) {
  flags.One("-F,--frequency", "HZ",
            Flags::IntegerIn(1, kMaxFrequencyHz, [=](int hz) { request->set_frequency_hz(hz); }),
            "Samples a second (default: 997)");
  flags.One("--fork-depth", "N",
            Flags::IntegerIn(0, INT32_MAX, [=](int depth) { request->set_fork_depth(depth); }),
            "Generations of children to follow (default: all)");
  flags.One("--max-overhead", "PERCENT",
            Flags::NumberIn(kMinOverheadPercent, 100.0,
                            [=](double percent) { request->set_max_overhead_percent(percent); }),
            "The share of any one CPU that profiling may use (default: 3)");
  flags.Switch(
      "--no-wakers", [=](bool off) { request->set_wakers(!off); },
      "Do not record who ended each wait");
  flags.Switch(
      "--no-tasks", [=](bool off) { request->set_no_tasks(off); },
      "Do not record goroutines and asyncio tasks");
  flags.Switch(
      "--no-memory", [=](bool off) { request->set_no_memory(off); },
      "Do not record who holds memory");
  flags.Switch(
      "--isolated-cpus", [=](bool on) { request->set_isolated_cpus(on); },
      "Interrupt isolated and nohz_full CPUs too");
  const auto set_max_stack = [=](const std::string& text) -> absl::Status {
    PERFD_ASSIGN(const int64_t bytes, ParseSize(text));
    request->set_max_stack_bytes(bytes);
    return absl::OkStatus();
  };
  flags.One("--max-stack", "SIZE", set_max_stack,
            "The most of a stack to copy for one sample (default: 256K)");
  const auto add_label = [=](const std::string& text) {
    request->add_labels(text);
    return ParseLabel(text).status();
  };
  flags.Each("--label", "KEY=VALUE", add_label, "A label for every sample; may be repeated");
}

void DeclareEventFlag(Flags& flags, pb::CaptureRequest* request) {
  const auto add_events = [=](const std::string& list) {
    const std::vector<std::string_view> names = Split(list, ',');
    for (const std::string_view name : names) {
      PERFD_TRY(FindEventKind(name).status());
      request->add_events(std::string(name));
    }
    return names.empty() ? FindEventKind(list).status() : absl::OkStatus();
  };
  flags.Each("-e,--event", "NAME[,NAME]", add_events,
             "Also sample by this event, such as page-faults or cache-misses; may be repeated");
}

void DeclareOperationFlags(Flags& flags, pb::CaptureRequest* request) {
  const auto name_into = [](auto* names) {
    return [names](const std::string& name) {
      *names->Add() = name;
      return name.empty() ? absl::InvalidArgumentError("needs a function's name")
                          : absl::OkStatus();
    };
  };
  flags.Each("--span-function", "NAME", name_into(request->mutable_span_functions()),
             "Each call of this function is an operation; may be repeated");
  flags.Each("--count-calls", "NAME", name_into(request->mutable_counted_functions()),
             "Count this function's calls, by caller; may be repeated");
  flags.Switch(
      "--only-in-spans", [=](bool only) { request->set_only_in_spans(only); },
      "Take stacks only while an operation is under way");
}

}  // namespace perfd
