#include <algorithm>

#include <fmt/format.h>

#include "base/version.h"
#include "cli/analysis/threads.h"
#include "cli/formats/writers.h"
#include "cli/text/json.h"
#include "cli/text/labels.h"

namespace perfd {
namespace {

// What one thread did, in order. Neighbours with the same stack are one step.
struct ThreadSteps {
  ThreadId thread{};
  std::vector<StackId> stacks;
  std::vector<TotalNs> weights_ns;
  TotalNs total_ns = 0;
  TotalNs running_ns = 0;
};

// The busiest thread is first, which is the one that opens.
std::vector<ThreadSteps> StepsByThread(const Profile& profile) {
  ThreadIdentities identities(profile.tables());
  std::vector<ThreadSteps> threads(profile.tables().threads.size());
  for (const Sample& sample : profile.samples) {
    ThreadSteps& steps = threads[identities(sample.thread)];
    const Site& site = profile.tables()[sample.site];
    if (steps.stacks.empty() || steps.stacks.back() != site.stack) {
      steps.stacks.push_back(site.stack);
      steps.weights_ns.push_back(0);
    }
    steps.thread = sample.thread;
    steps.weights_ns.back() += sample.weight_ns;
    steps.total_ns += sample.weight_ns;
    if (site.state == State::kRunning) steps.running_ns += sample.weight_ns;
  }
  std::erase_if(threads, [](const ThreadSteps& steps) { return steps.stacks.empty(); });
  std::ranges::stable_sort(threads, std::greater(), &ThreadSteps::running_ns);
  return threads;
}

absl::Status WriteSteps(const Tables& tables, const FrameKeys& keys, const ThreadSteps& steps,
                        const ByteSink& sink) {
  const Thread& thread = tables[steps.thread];
  JsonObject head;
  head.Text("type", "sampled")
      .Text("name", fmt::format("{} (pid {}, tid {})", ThreadLabel(tables, steps.thread),
                                tables[thread.process].pid, thread.tid))
      .Text("unit", "nanoseconds")
      .Integer("startValue", 0)
      .Integer("endValue", steps.total_ns)
      .Raw("weights", fmt::format("[{}]", fmt::join(steps.weights_ns, ",")));
  PERFD_TRY(sink(fmt::format(R"({{{}, "samples": [)", head.members())));
  std::vector<uint32_t> path;
  for (size_t i = 0; i < steps.stacks.size(); ++i) {
    path.clear();
    for (const FrameId frame : tables.FramesOf(steps.stacks[i])) path.push_back(keys[frame]);
    PERFD_TRY(sink(fmt::format("{}[{}]", i == 0 ? "" : ",", fmt::join(path, ","))));
  }
  return sink("]}");
}

}  // namespace

absl::Status WriteSpeedscope(const Profile& profile, const ExportOptions&, const ByteSink& sink) {
  const Tables& tables = profile.tables();
  const FrameKeys keys = KeyByFunction(tables);
  std::vector<std::string> frames;
  for (size_t key = 0; key < keys.names.size(); ++key) {
    JsonObject frame;
    frame.Text("name", keys.names[key]);
    const std::string& file = tables[tables[keys.examples[key]].file];
    if (!file.empty()) frame.Text("file", file);
    frames.push_back(frame.str());
  }
  JsonObject head;
  head.Text("$schema", "https://www.speedscope.app/file-format-schema.json")
      .Text("exporter", fmt::format("perfd@{}", Version()))
      .Text("name", TargetLabel(profile.origins))
      .Raw("shared", JsonObject().Raw("frames", JsonArray(frames, ",\n")).str());
  PERFD_TRY(sink(fmt::format(R"({{{}, "profiles": [)", head.members())));
  std::string_view separator = "\n";
  for (const ThreadSteps& steps : StepsByThread(profile)) {
    PERFD_TRY(sink(std::exchange(separator, ",\n")));
    PERFD_TRY(WriteSteps(tables, keys, steps, sink));
  }
  return sink("]}\n");
}

}  // namespace perfd
