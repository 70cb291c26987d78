#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/formats/writers.h"
#include "cli/text/json.h"

namespace perfd {
namespace {

// Quotes each frame, thread and site once.
class SampleLines {
 public:
  explicit SampleLines(const Tables& tables)
      : tables_(tables), frames_(tables.frames.size()), threads_(tables.threads.size()) {}

  const std::string& Of(const Sample& sample) {
    const Site& site = tables_[sample.site];
    line_ = fmt::format(R"({{"time_ns": {}, "weight_ns": {}, {}, {}, "frames": )", sample.time_ns,
                        sample.weight_ns, ThreadMembers(sample.thread), SiteMembers(site));
    AppendFrames(site.stack);
    if (site.waker != WakerKind::kUnknown) {
      line_ += fmt::format(R"(, "waker": {{{}, "frames": )", WakerMembers(site));
      AppendFrames(site.waker_stack);
      line_ += '}';
    }
    return line_ += "}\n";
  }

 private:
  const std::string& ThreadMembers(ThreadId id) {
    std::string& members = threads_[Index(id)];
    if (!members.empty()) return members;
    const Thread& thread = tables_[id];
    const Process& process = tables_[thread.process];
    JsonObject labels;
    for (const auto& [key, value] : tables_.LabelsOf(thread))
      labels.Text(tables_[key], tables_[value]);
    return members = JsonObject()
                         .Text("host", tables_[process.host])
                         .Integer("pid", process.pid)
                         .Integer("tid", thread.tid)
                         .Text("process", tables_[process.name])
                         .Text("thread", tables_[thread.name])
                         .TextOrNull("command", tables_[process.command])
                         .TextOrNull("cgroup", tables_[process.cgroup])
                         .TextOrNull("unit", tables_[process.unit])
                         .TextOrNull("container", tables_[process.container])
                         .Raw("labels", labels.str())
                         .members() +
                     (tables_.IsTask(id) ? R"(, "task": )" + TaskJson(id) : "");
  }

  std::string TaskJson(ThreadId id) const {
    const Task& task = tables_[tables_[id].task];
    const FrameId creator = tables_[task.created_at].frame;
    return JsonObject()
        .Integer("id", task.id)
        .Text("name", tables_[tables_[id].name])
        .TextOrNull("function", tables_[task.function])
        .Bool("crowd", tables_.IsCrowd(id))
        .Raw("created_at", creator == FrameId{} ? "null" : FrameJson(tables_[creator]))
        .str();
  }

  std::string SiteMembers(const Site& site) const {
    JsonObject object;
    object.Text("state", Name(site.state));
    if (site.reason != Reason::kNone) object.Text("reason", Name(site.reason));
    if (site.detail != StringId{}) object.Text("detail", tables_[site.detail]);
    if (site.state == State::kBlocked) object.Text("waits_for", WaitsForName(site));
    if (site.wait_kind != WaitKind::kUnknown) object.Text("wait_kind", Name(site.wait_kind));
    if (site.variable != StringId{}) object.Text("variable", tables_[site.variable]);
    if (site.owner != ThreadId{}) object.Integer("owner_tid", tables_[site.owner].tid);
    object.Bool("exact", site.exact).Bool("complete", site.cut == Cut::kNone);
    if (site.cut != Cut::kNone) object.Text("cut", Name(site.cut));
    return object.members();
  }

  std::string WakerMembers(const Site& site) const {
    JsonObject object;
    object.Text("kind", Name(site.waker));
    if (site.waker_thread == ThreadId{}) {
      return object.Raw("pid", "null").Raw("tid", "null").Raw("thread", "null").members();
    }
    const Thread& thread = tables_[site.waker_thread];
    object.Integer("pid", tables_[thread.process].pid)
        .Integer("tid", thread.tid)
        .Text("thread", tables_[thread.name])
        .Bool("complete", site.waker_cut == Cut::kNone);
    if (site.waker_cut != Cut::kNone) object.Text("cut", Name(site.waker_cut));
    return object.members();
  }

  std::string FrameJson(const Frame& frame) const {
    const Module& module = tables_[frame.module];
    JsonObject object;
    object.TextOrNull("function", tables_[frame.function])
        .TextOrNull("file", tables_[frame.file])
        .Raw("line", frame.line == 0 ? "null" : std::to_string(frame.line))
        .TextOrNull("module", BaseName(tables_[module.path]))
        .Text("kind", Name(frame.kind))
        .Bool("inlined", frame.inlined);
    if (frame.offset != 0) {
      object.Raw("offset", std::to_string(frame.offset))
          .TextOrNull("build_id", tables_[module.build_id]);
    }
    return object.str();
  }

  void AppendFrames(StackId stack) {
    line_ += '[';
    for (const FrameId id : tables_.FramesOf(stack)) {
      std::string& json = frames_[Index(id)];
      if (json.empty()) json = FrameJson(tables_[id]);
      line_.append(line_.back() == '[' ? "" : ", ").append(json);
    }
    line_ += ']';
  }

  const Tables& tables_;
  std::vector<std::string> frames_;
  std::vector<std::string> threads_;
  std::string line_;
};

}  // namespace

absl::Status WriteJsonl(const Profile& profile, const ExportOptions&, const ByteSink& sink) {
  std::vector<const Sample*> by_time;
  by_time.reserve(profile.samples.size());
  for (const Sample& sample : profile.samples) by_time.push_back(&sample);
  std::ranges::stable_sort(by_time, {}, &Sample::time_ns);
  SampleLines lines(profile.tables());
  for (const Sample* sample : by_time) PERFD_TRY(sink(lines.Of(*sample)));
  return absl::OkStatus();
}

}  // namespace perfd
