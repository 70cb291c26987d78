#include "daemon/batch/namer.h"

#include "daemon/batch/locks.h"
#include "daemon/batch/pod_labels.h"
#include "daemon/object/object_file.h"

namespace perfd {
namespace {

// Without the file's build id, it cannot be named later.
ObjectNames NoNames(const Code& code, bool stalled) {
  if (code.file != nullptr) {
    return {.build_id = code.file->build_id(),
            .advice = "the file did not answer in time; once it does, run `perfd-ctl symbolize`"};
  }
  return {.advice = stalled ? "the file did not answer in time; once it does, record again"
                            : "the file was gone before it could be read; keep it in place while "
                              "recording"};
}

}  // namespace

std::vector<Namer::Request> Namer::AskForNames(const RawTables& raw) {
  std::map<ModuleId, std::vector<uint64_t>> unnamed;
  for (const Frame& frame : std::span(raw.builder.tables().frames).subspan(1)) {
    if (frame.kind == FrameKind::kNative &&
        named_.try_emplace({raw.code.at(frame.module).serial, frame.offset}).second) {
      unnamed[frame.module].push_back(frame.offset);
    }
  }
  std::vector<Request> requests;
  for (auto& [module, offsets] : unnamed) {
    const Code& code = raw.code.at(module);
    Request& request = requests.emplace_back(Request{&code, std::move(offsets)});
    if (code.file == nullptr) continue;
    request.names =
        background_.Run(code.file->subject(), Lane::kNames,
                        [file = code.file, wanted = request.offsets, thrift = thrift_](
                            ObjectStore& objects) { return objects.Name(*file, wanted, thrift); });
  }
  return requests;
}

void Namer::AddNames(const Request& request, ObjectNames names) {
  const Code& code = *request.code;
  const std::vector<uint64_t>& offsets = request.offsets;
  names.locations.resize(offsets.size());
  const ModuleId module = segment_.Add(Module{segment_.Add(code.path), segment_.Add(names.build_id),
                                              names.naming, segment_.Add(names.advice)});
  for (size_t i = 0; i < offsets.size(); ++i) {
    Location& location = names.locations[i];
    if (location.frames.empty()) location.frames.emplace_back();
    named_[{code.serial, offsets[i]}] = {static_cast<uint32_t>(expansions_.size()),
                                         static_cast<uint32_t>(location.frames.size())};
    for (const SourceFrame& source : location.frames) {
      expansions_.push_back(
          segment_.Add(Frame{.function = segment_.Add(source.function),
                             .file = segment_.Add(source.file),
                             .line = source.line,
                             .module = module,
                             .offset = offsets[i],
                             .entry = source.function.empty() ? location.entry : 0,
                             .inlined = &source != location.frames.data()}));
    }
  }
}

std::vector<StackId> Namer::TranslateStacks(const RawTables& raw, TableImporter& import) {
  const Tables& from = raw.builder.tables();
  std::vector<StackId> stacks(from.stacks.size());
  for (size_t id = 1; id < stacks.size(); ++id) {
    const Stack& row = from.stacks[id];
    const Frame& frame = from[row.frame];
    StackId& stack = stacks[id] = stacks[Index(row.callers)];
    if (frame.kind != FrameKind::kNative) {
      stack = segment_.Add(Stack{stack, import(row.frame)});
      continue;
    }
    const Expansion expansion = named_.at({raw.code.at(frame.module).serial, frame.offset});
    for (FrameId named : std::span(expansions_).subspan(expansion.first, expansion.count)) {
      if (frame.role != FrameRole::kOrdinary) {
        Frame with_role = segment_.tables()[named];
        with_role.role = frame.role;
        named = segment_.Add(with_role);
      }
      stack = segment_.Add(Stack{stack, named});
    }
  }
  return stacks;
}

// A process that has ended may have no row, and then the last moments of its tasks are dropped.
void Namer::Translate(RawBatch& raw) {
  WithNames(raw, raw, [&] { TranslateRows(raw); });
  if (raw.tasks.empty()) return;
  const Tables& tables = segment_.tables();
  absl::flat_hash_map<int32_t, ProcessId> processes;
  for (const RawLedger& ledger : raw.ledgers) {
    processes.try_emplace(tables[tables[ledger.thread].process].pid, tables[ledger.thread].process);
  }
  std::erase_if(raw.tasks, [&](const RawTasks& tasks) { return !processes.contains(tasks.pid); });
  for (RawTasks& tasks : raw.tasks) {
    WithNames(tasks, raw, [&] { TranslateRows(tasks, processes[tasks.pid]); });
  }
}

void Namer::WithNames(const RawTables& tables, RawBatch& raw,
                      const std::function<void()>& translate) {
  std::vector<Request> unanswered;
  for (Request& request : AskForNames(tables)) {
    if (request.names && request.names.Await()) {
      AddNames(request, std::move(request.names.result()));
    } else {
      unanswered.push_back(std::move(request));
    }
  }
  // The others may have names by the next batch, so nothing is remembered of them.
  const size_t lasting_expansions = expansions_.size();
  for (const Request& request : unanswered) {
    const Code& code = *request.code;
    if (request.names) raw.NoteStall(code.path);
    AddNames(request, NoNames(code, raw.stalled.contains(code.path)));
  }
  translate();
  expansions_.resize(lasting_expansions);
  for (const Request& request : unanswered) {
    for (const uint64_t offset : request.offsets) named_.erase({request.code->serial, offset});
  }
}

void Namer::TranslateRows(RawTasks& tasks, ProcessId process) {
  const Tables& from = tasks.builder.tables();
  TableImporter import(from, segment_);
  const std::vector<StackId> stacks = TranslateStacks(tasks, import);
  std::vector<ThreadId> threads(1);
  for (const Thread& thread : std::span(from.threads).subspan(1)) {
    Task task = from[thread.task];
    task.created_at = stacks[Index(task.created_at)];
    task.function = import(task.function);
    for (Label& label : task.labels) label = {import(label.first), import(label.second)};
    threads.push_back(segment_.Add(Thread{process, 0, import(thread.name), segment_.Add(task)}));
  }
  std::map<StringId, std::string> variables = NameLocks(tasks, background_);
  std::vector<SiteId> sites;
  sites.reserve(from.sites.size());
  for (Site site : from.sites) {
    site.stack = stacks[Index(site.stack)];
    site.variable = segment_.Add(variables[site.detail]);
    site.detail = import(site.detail);
    site.counterpart = threads[Index(site.counterpart)];
    sites.push_back(segment_.Add(site));
  }
  const auto translate = [&](Sample& sample) {
    sample.thread = threads[Index(sample.thread)];
    sample.site = sites[Index(sample.site)];
  };
  for (Sample& sample : tasks.samples) translate(sample);
  for (TaskOnThread& on_thread : tasks.on_threads) translate(on_thread.sample);
}

void Namer::TranslateRows(RawBatch& raw) {
  const Tables& from = raw.builder.tables();
  RefreshPodNames(pods_, from, background_);
  PodLabeller import(from, segment_, pods_);
  const std::vector<StackId> stacks = TranslateStacks(raw, import);
  const std::map<SiteId, NamedLock> locks = NameLocks(raw, background_);
  std::vector<SiteId> sites;
  sites.reserve(from.sites.size());
  for (Site site : from.sites) {
    site.stack = stacks[Index(site.stack)];
    site.waker_stack = stacks[Index(site.waker_stack)];
    site.detail = import(site.detail);
    site.waker_thread = import(site.waker_thread);
    if (const auto lock = locks.find(static_cast<SiteId>(sites.size())); lock != locks.end()) {
      site.variable = segment_.Add(lock->second.variable);
      site.owner = import(lock->second.owner);
    }
    sites.push_back(segment_.Add(site));
  }

  for (RawSample& seen : raw.samples) {
    seen.sample.thread = import(seen.sample.thread);
    seen.sample.site = sites[Index(seen.sample.site)];
  }
  for (RawLedger& ledger : raw.ledgers) {
    ledger.thread = import(ledger.thread);
    ledger.open_site = sites[Index(ledger.open_site)];
    ledger.woken_by = sites[Index(ledger.woken_by)];
  }
  for (RawReading& reading : raw.memory) reading.row.process = import(reading.row.process);
  const auto place = [&](auto& row) {
    row.thread = import(row.thread);
    row.site = sites[Index(row.site)];
  };
  std::ranges::for_each(raw.faults, place);
  for (EventSample& event : raw.events) {
    event.type = import(event.type);
    place(event);
  }
  for (Span& span : raw.spans) {
    span.name = import(span.name);
    span.thread = import(span.thread);
    span.end_thread = import(span.end_thread);
  }
  for (LateName& name : raw.late_names) name = {import(name.address), import(name.frame)};
  for (Calls& calls : raw.calls) {
    calls.row.function = import(calls.row.function);
    calls.row.caller = segment_.tables()[stacks[Index(calls.caller)]].frame;
  }
}

}  // namespace perfd
