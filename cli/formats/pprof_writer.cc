#include <algorithm>
#include <map>

#include "cli/analysis/events.h"
#include "cli/formats/writers.h"
#include "cli/source/gzip.h"
#include "cli/source/pprof.pb.h"
#include "cli/text/labels.h"

namespace perfd {
namespace {

// Frames keep offsets and not addresses, so each module is given a range of its own.
constexpr uint64_t kMappingBytes = uint64_t{1} << 36;

class PprofEncoder {
 public:
  PprofEncoder(const Profile& profile, const PprofOptions& options)
      : profile_(profile),
        tables_(profile.tables()),
        options_(options),
        mappings_(tables_.modules.size()),
        steps_(tables_.stacks.size()) {
    Text("");
  }

  std::string Encode() {
    if (options_.count_samples) SetType(out_.add_sample_type(), "samples", "count");
    SetType(out_.add_sample_type(), options_.sample_type, "nanoseconds");
    time_column_ = out_.sample_type_size() - 1;
    AddEventTypes();
    SetType(out_.mutable_period_type(), options_.sample_type, "nanoseconds");
    const int shown = profile_.has_only_events() ? out_.sample_type_size() - 1 : time_column_;
    out_.set_default_sample_type(out_.sample_type(shown).type());
    out_.set_period(profile_.quality.longest_period_ns);
    out_.set_time_nanos(profile_.begin_ns);
    out_.set_duration_nanos(profile_.end_ns - profile_.begin_ns);

    // pprof takes the first mapping for the program's.
    if (const ModuleId program = MainProgram(); program != ModuleId{}) MappingOf(program);

    profile_.ForEachTotal([&](const Total& total) { AddTime(total); });
    for (const EventSample& event : profile_.events) {
      if (event.amount != 0)
        AddValue(event.thread, event.site, event_columns_[event.type], event.amount);
    }
    return out_.SerializeAsString();
  }

 private:
  // One location, and the stack of its callers.
  struct Step {
    uint32_t location = 0;
    StackId callers{};
  };

  void AddEventTypes() {
    for (const EventWeights& event : WeighEvents(profile_)) {
      event_columns_[event.type] = out_.sample_type_size();
      const EventType& type = tables_[event.type];
      SetType(out_.add_sample_type(), tables_[type.name], tables_[type.unit]);
    }
  }

  void AddTime(const Total& total) {
    pprof::Sample* sum = AddValue(total.thread, total.site, time_column_, total.weight_ns);
    if (options_.count_samples) AddCount(*sum->mutable_value()->begin(), total.samples);
  }

  // What is past the most that a value can hold goes in another sample of the same stack.
  pprof::Sample* AddValue(ThreadId thread, SiteId site_id, int column, TotalNs amount) {
    if (!options_.thread_labels) thread = {};
    const StackId stack = tables_[site_id].stack;
    const Site site = options_.state_labels ? tables_[site_id] : Site{.stack = stack};
    pprof::Sample*& sum = samples_[{thread, stack, site.state, site.reason, site.detail}];
    do {
      if (sum == nullptr || sum->value(column) == INT64_MAX) sum = AddSample(thread, site);
      const auto part =
          static_cast<int64_t>(std::min<TotalNs>(amount, INT64_MAX - sum->value(column)));
      sum->set_value(column, sum->value(column) + part);
      amount -= part;
    } while (amount > 0);
    return sum;
  }

  // The executable of the process that has the most time.
  ModuleId MainProgram() const {
    std::map<StringId, TotalNs> ns_by_path;
    profile_.ForEachTotal([&](const Total& total) {
      ns_by_path[tables_[tables_[total.thread].process].executable] += total.weight_ns;
    });
    const auto most =
        std::ranges::max_element(ns_by_path, {}, [](auto& sum) { return sum.second; });
    if (most == ns_by_path.end()) return {};
    const auto module = std::ranges::find(tables_.modules, most->first, &Module::path);
    return module == tables_.modules.end()
               ? ModuleId{}
               : static_cast<ModuleId>(module - tables_.modules.begin());
  }

  int64_t Text(std::string_view text) {
    auto found = strings_.find(text);
    if (found == strings_.end()) {
      found = strings_.emplace(text, strings_.size()).first;
      out_.add_string_table(found->first);
    }
    return found->second;
  }

  void SetType(pprof::ValueType* type, std::string_view name, std::string_view unit) {
    type->set_type(Text(name));
    type->set_unit(Text(unit));
  }

  pprof::Sample* AddSample(ThreadId thread_id, const Site& site) {
    pprof::Sample* sample = out_.add_sample();
    while (sample->value_size() < out_.sample_type_size()) sample->add_value(0);
    for (StackId at = site.stack; at != StackId{}; at = StepAt(at).callers) {
      sample->add_location_id(StepAt(at).location);
    }
    const auto label = [&](std::string_view key, std::string_view text, int64_t number = 0) {
      if (text.empty() && number == 0) return;
      pprof::Label* added = sample->add_label();
      added->set_key(Text(key));
      added->set_str(Text(text));
      added->set_num(number);
    };
    const Thread& thread = tables_[thread_id];
    const Process& process = tables_[thread.process];
    label("state", options_.state_labels ? Name(site.state) : "");
    label("reason", Name(site.reason));
    label("detail", tables_[site.detail]);
    label("host", tables_[process.host]);
    label("pid", "", process.pid);
    label("process", tables_[process.name]);
    label("tid", "", thread.tid);
    label("thread", tables_[thread.name]);
    label("task", "", static_cast<int64_t>(tables_[thread.task].id));
    label("cgroup", tables_[process.cgroup]);
    label("unit", tables_[process.unit]);
    label("container", tables_[process.container]);
    for (const auto& [key, value] : tables_.LabelsOf(thread)) label(tables_[key], tables_[value]);
    return sample;
  }

  const Step& StepAt(StackId stack) {
    Step& step = steps_[Index(stack)];
    if (step.location != 0) return step;
    std::vector<FrameId> frames;  // innermost first
    for (bool inside = true; inside;) {
      frames.push_back(tables_[stack].frame);
      stack = tables_[stack].callers;
      const Frame& frame = tables_[frames.back()];
      const Frame& caller = tables_[tables_[stack].frame];
      inside = frame.inlined && stack != StackId{} && caller.module == frame.module &&
               caller.offset == frame.offset;
    }
    uint32_t& location = locations_[frames];
    if (location == 0) location = AddLocation(frames);
    return step = {location, stack};
  }

  uint32_t AddLocation(const std::vector<FrameId>& frames) {
    pprof::Location* location = out_.add_location();
    location->set_id(out_.location_size());
    if (const Frame& frame = tables_[frames.front()]; frame.module != ModuleId{}) {
      location->set_mapping_id(MappingOf(frame.module));
      location->set_address(location->mapping_id() * kMappingBytes + frame.offset % kMappingBytes);
    }
    for (const FrameId frame : frames) {
      pprof::Line* line = location->add_line();
      line->set_function_id(FunctionOf(tables_[frame]));
      line->set_line(tables_[frame].line);
    }
    return location->id();
  }

  uint64_t MappingOf(ModuleId module) {
    uint64_t& id = mappings_[Index(module)];
    if (id != 0) return id;
    pprof::Mapping* mapping = out_.add_mapping();
    id = out_.mapping_size();
    mapping->set_id(id);
    mapping->set_memory_start(id * kMappingBytes);
    mapping->set_memory_limit((id + 1) * kMappingBytes);
    mapping->set_filename(Text(tables_[tables_[module].path]));
    mapping->set_build_id(Text(tables_[tables_[module].build_id]));
    // Otherwise pprof names the addresses again, by the nearest symbol.
    mapping->set_has_functions(true);
    const bool has_lines = tables_[module].naming == Naming::kLines;
    mapping->set_has_filenames(has_lines);
    mapping->set_has_line_numbers(has_lines);
    mapping->set_has_inline_frames(has_lines);
    return id;
  }

  uint64_t FunctionOf(const Frame& frame) {
    const int64_t name = Text(FunctionLabel(tables_, frame));
    uint64_t& id = functions_[{name, frame.file}];
    if (id != 0) return id;
    pprof::Function* function = out_.add_function();
    id = out_.function_size();
    function->set_id(id);
    function->set_name(name);
    function->set_filename(Text(tables_[frame.file]));
    return id;
  }

  const Profile& profile_;
  const Tables& tables_;
  const PprofOptions& options_;
  pprof::Profile out_;
  int time_column_ = 0;
  std::map<EventTypeId, int> event_columns_;
  std::map<std::string, int64_t, std::less<>> strings_;
  std::map<std::tuple<ThreadId, StackId, State, Reason, StringId>, pprof::Sample*> samples_;
  std::vector<uint64_t> mappings_;  // by module
  std::map<std::pair<int64_t, StringId>, uint64_t> functions_;
  std::map<std::vector<FrameId>, uint32_t> locations_;
  std::vector<Step> steps_;  // by stack
};

}  // namespace

absl::StatusOr<std::string> EncodePprof(const Profile& profile, const PprofOptions& options) {
  // A million samples of the largest value are 292 million years.
  constexpr TotalNs kMostPprofNs = TotalNs{INT64_MAX} << 20;
  if (Sum(WeighSites(profile)).ns > kMostPprofNs) {
    return absl::OutOfRangeError("this is more time than a pprof file can hold; select less");
  }
  const std::string message = PprofEncoder(profile, options).Encode();
  if (message.empty()) {
    return absl::ResourceExhaustedError("a pprof file cannot pass 2 GB; select less with filters");
  }
  return Gzip(message);
}

absl::Status WritePprof(const Profile& profile, const ExportOptions&, const ByteSink& sink) {
  bool only_running = true;
  profile.ForEachTotal([&](const Total& total) {
    only_running = only_running && profile.tables()[total.site].state == State::kRunning;
  });
  PERFD_ASSIGN(const std::string bytes,
               EncodePprof(profile, {.sample_type = only_running ? "cpu" : "wall"}));
  return sink(bytes);
}

}  // namespace perfd
