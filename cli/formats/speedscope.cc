#include <algorithm>

#include <fmt/ranges.h>

#include "base/version.h"
#include "cli/analysis/events.h"
#include "cli/analysis/threads.h"
#include "cli/formats/writers.h"
#include "cli/text/json.h"
#include "cli/text/labels.h"

namespace perfd {
namespace {

// One of the file's profiles: what a thread did in order, or the stacks of an event.
struct Steps {
  std::string name;
  std::string_view unit = "nanoseconds";
  std::vector<StackId> stacks;
  std::vector<TotalNs> weights;
  TotalNs total = 0;

  // Neighbours with the same stack are one step.
  void Add(StackId stack, TotalNs weight) {
    if (stacks.empty() || stacks.back() != stack) {
      stacks.push_back(stack);
      weights.push_back(0);
    }
    weights.back() += weight;
    total += weight;
  }
};

// The busiest thread is first, which is the one that opens.
std::vector<Steps> StepsByThread(const Profile& profile) {
  struct ThreadSteps {
    Steps steps;
    ThreadId thread{};
    TotalNs running_ns = 0;
  };
  const Tables& tables = profile.tables();
  ThreadIdentities identities(tables);
  std::vector<ThreadSteps> threads(tables.threads.size());
  for (const Sample& sample : profile.samples) {
    ThreadSteps& thread = threads[identities(sample.thread)];
    const Site& site = tables[sample.site];
    thread.steps.Add(site.stack, sample.weight_ns);
    thread.thread = sample.thread;
    if (site.state == State::kRunning) thread.running_ns += sample.weight_ns;
  }
  std::ranges::stable_sort(threads, std::greater(), &ThreadSteps::running_ns);
  std::vector<Steps> all;
  for (auto& [steps, id, running_ns] : threads) {
    if (steps.stacks.empty()) continue;
    steps.name = fmt::format("{} (pid {}, tid {})", ThreadLabel(tables, id),
                             tables[tables[id].process].pid, tables[id].tid);
    all.push_back(std::move(steps));
  }
  return all;
}

Steps StepsOfEvent(const Tables& tables, const EventWeights& event) {
  const std::string_view unit = tables[tables[event.type].unit];
  Steps steps{tables[tables[event.type].name],
              unit == "bytes" || unit == "nanoseconds" ? unit : "none"};
  for (size_t site = 0; site < event.sites.size(); ++site) {
    if (event.sites[site].ns != 0) steps.Add(tables.sites[site].stack, event.sites[site].ns);
  }
  return steps;
}

absl::Status WriteSteps(const Tables& tables, const FrameKeys& keys, const Steps& steps,
                        const ByteSink& sink) {
  JsonObject head;
  head.Text("type", "sampled")
      .Text("name", steps.name)
      .Text("unit", steps.unit)
      .Integer("startValue", 0)
      .Integer("endValue", steps.total)
      .Raw("weights", fmt::format("[{}]", fmt::join(steps.weights, ",")));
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
  std::vector<Steps> profiles = StepsByThread(profile);
  for (const EventWeights& event : WeighEvents(profile))
    profiles.push_back(StepsOfEvent(tables, event));
  for (const Steps& steps : profiles) {
    PERFD_TRY(sink(std::exchange(separator, ",\n")));
    PERFD_TRY(WriteSteps(tables, keys, steps, sink));
  }
  return sink("]}\n");
}

}  // namespace perfd
