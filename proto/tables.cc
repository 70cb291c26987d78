#include "proto/tables.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>
#include <utf8cpp/utf8/core.h>

namespace perfd {
namespace {

using absl::HashOf;

size_t HashRow(std::string_view row) { return HashOf(row); }
size_t HashRow(const Module& row) { return HashOf(row.path, row.build_id); }
size_t HashRow(const Stack& row) { return HashOf(Index(row.callers) << 32 | Index(row.frame)); }
size_t HashRow(const Thread& row) { return HashOf(row.process, row.tid, row.name, row.task); }
size_t HashRow(const JitAddress& row) { return HashOf(row.process, row.address); }
size_t HashRow(const Task& row) { return HashOf(row.id, row.created_at, row.labels, row.function); }
size_t HashRow(const EventType& row) { return HashOf(row.name, row.unit); }
size_t HashRow(const Frame& row) {
  return HashOf(row.function, row.file, row.line, row.module, row.offset, row.entry,
                row.awaits_name);
}
size_t HashRow(const Process& row) {
  return HashOf(row.host, row.pid, row.start_ns, row.name, row.cgroup, row.labels);
}
size_t HashRow(const Site& row) {
  return HashOf(row.stack, row.detail, row.waker_thread, row.waker_stack, row.state);
}

// A set of ids that is searched by row, so that each row is stored once.
template <class Id, class Row>
class RowIndex {
 public:
  explicit RowIndex(std::vector<Row>& rows) : rows_(rows), ids_(0, Lookup{&rows}, Lookup{&rows}) {
    ids_.insert(Id{});
  }

  template <class Key>
  Id Add(const Key& key) {
    return *ids_.lazy_emplace(key, [&](const auto& construct) {
      rows_.emplace_back(key);
      construct(static_cast<Id>(rows_.size() - 1));
    });
  }

 private:
  struct Lookup {
    using is_transparent = void;
    const std::vector<Row>* rows;

    const Row& Get(Id id) const { return (*rows)[Index(id)]; }
    template <class Key>
    const Key& Get(const Key& key) const {
      return key;
    }
    size_t operator()(const auto& key) const { return HashRow(Get(key)); }
    bool operator()(const auto& a, const auto& b) const { return Get(a) == Get(b); }
  };

  std::vector<Row>& rows_;
  absl::flat_hash_set<Id, Lookup, Lookup> ids_;
};

// The id's entry in `imported`, made by `import` the first time.
template <class Id, class Import>
Id Remember(std::vector<Id>& imported, Id id, Import import) {
  if (id == Id{}) return id;
  if (Index(id) >= imported.size()) imported.resize(Index(id) + 1);
  if (imported[Index(id)] == Id{}) imported[Index(id)] = import();
  return imported[Index(id)];
}

}  // namespace

size_t Tables::Rows() const {
  return strings.size() + modules.size() + frames.size() + stacks.size() + processes.size() +
         threads.size() + sites.size() + jit_addresses.size() + tasks.size() + event_types.size();
}

std::vector<Label> Tables::LabelsOf(const Thread& thread) const {
  std::vector<Label> labels = (*this)[thread.process].labels;
  for (const Label& own : (*this)[thread.task].labels) {
    if (std::ranges::count(labels, own.first, &Label::first) == 0) labels.push_back(own);
  }
  return labels;
}

std::vector<FrameId> Tables::FramesOf(StackId stack) const {
  std::vector<FrameId> result;
  for (; stack != StackId{}; stack = (*this)[stack].callers) result.push_back((*this)[stack].frame);
  std::ranges::reverse(result);
  return result;
}

std::string ValidUtf8(std::string_view bytes) {
  std::string text(bytes);
  for (auto at = text.begin(); (at = utf8::find_invalid(at, text.end())) != text.end();) *at = '?';
  return text;
}

struct TableBuilder::Indexes {
  Tables tables;
  RowIndex<StringId, std::string> strings{tables.strings};
  RowIndex<ModuleId, Module> modules{tables.modules};
  RowIndex<FrameId, Frame> frames{tables.frames};
  RowIndex<StackId, Stack> stacks{tables.stacks};
  RowIndex<ProcessId, Process> processes{tables.processes};
  RowIndex<ThreadId, Thread> threads{tables.threads};
  RowIndex<SiteId, Site> sites{tables.sites};
  RowIndex<JitAddressId, JitAddress> jit_addresses{tables.jit_addresses};
  RowIndex<TaskId, Task> tasks{tables.tasks};
  RowIndex<EventTypeId, EventType> event_types{tables.event_types};
};

TableBuilder::TableBuilder() : indexes_(std::make_unique<Indexes>()) {}
TableBuilder::TableBuilder(TableBuilder&&) noexcept = default;
TableBuilder& TableBuilder::operator=(TableBuilder&&) noexcept = default;
TableBuilder::~TableBuilder() = default;

const Tables& TableBuilder::tables() const { return indexes_->tables; }

StringId TableBuilder::Add(std::string_view bytes) {
  if (utf8::is_valid(bytes.begin(), bytes.end())) return indexes_->strings.Add(bytes);
  return indexes_->strings.Add(std::string_view(ValidUtf8(bytes)));
}
ModuleId TableBuilder::Add(const Module& row) { return indexes_->modules.Add(row); }
FrameId TableBuilder::Add(const Frame& row) { return indexes_->frames.Add(row); }
StackId TableBuilder::Add(const Stack& row) { return indexes_->stacks.Add(row); }
ProcessId TableBuilder::Add(const Process& row) { return indexes_->processes.Add(row); }
ThreadId TableBuilder::Add(const Thread& row) { return indexes_->threads.Add(row); }
SiteId TableBuilder::Add(const Site& row) { return indexes_->sites.Add(row); }
JitAddressId TableBuilder::Add(const JitAddress& row) { return indexes_->jit_addresses.Add(row); }
TaskId TableBuilder::Add(const Task& row) { return indexes_->tasks.Add(row); }
EventTypeId TableBuilder::Add(const EventType& row) { return indexes_->event_types.Add(row); }

StringId TableImporter::operator()(StringId id) {
  return Remember(strings_, id, [&] { return to_.Add(from_[id]); });
}

ModuleId TableImporter::operator()(ModuleId id) {
  return Remember(modules_, id, [&] {
    Module row = from_[id];
    for (StringId* text : {&row.path, &row.build_id, &row.advice}) *text = (*this)(*text);
    return to_.Add(row);
  });
}

Frame TableImporter::Imported(Frame row) {
  for (StringId* text : {&row.function, &row.file}) *text = (*this)(*text);
  row.module = (*this)(row.module);
  row.awaits_name = (*this)(row.awaits_name);
  return row;
}

FrameId TableImporter::operator()(FrameId id) {
  return Remember(frames_, id, [&] { return to_.Add(Imported(from_[id])); });
}

StackId TableImporter::operator()(StackId id) {
  if (Index(id) >= stacks_.size()) stacks_.resize(from_.stacks.size());
  for (StackId at = id; at != StackId{} && stacks_[Index(at)] == StackId{};
       at = from_[at].callers) {
    missing_stacks_.push_back(at);
  }
  for (; !missing_stacks_.empty(); missing_stacks_.pop_back()) {
    const Stack& row = from_[missing_stacks_.back()];
    stacks_[Index(missing_stacks_.back())] =
        to_.Add(Stack{stacks_[Index(row.callers)], (*this)(row.frame)});
  }
  return stacks_[Index(id)];
}

Process TableImporter::ImportedProcess(Process row) {
  for (StringId* text : {&row.host, &row.name, &row.executable, &row.cgroup, &row.unit,
                         &row.container, &row.command}) {
    *text = (*this)(*text);
  }
  Import(row.labels);
  return row;
}

ProcessId TableImporter::operator()(ProcessId id) {
  return Remember(processes_, id, [&] { return to_.Add(ImportedProcess(from_[id])); });
}

ThreadId TableImporter::operator()(ThreadId id) {
  return Remember(threads_, id, [&] {
    const Thread& row = from_[id];
    return to_.Add(Thread{(*this)(row.process), row.tid, (*this)(row.name), (*this)(row.task)});
  });
}

Site TableImporter::Imported(Site row) {
  for (StackId* stack : {&row.stack, &row.waker_stack}) *stack = (*this)(*stack);
  for (StringId* text : {&row.detail, &row.variable}) *text = (*this)(*text);
  for (ThreadId* thread : {&row.waker_thread, &row.owner, &row.counterpart}) {
    *thread = (*this)(*thread);
  }
  return row;
}

// The empty site is imported like any other, since an edit may give it a stack.
SiteId TableImporter::operator()(SiteId id) {
  if (Index(id) >= sites_.size()) sites_.resize(from_.sites.size());
  std::optional<SiteId>& imported = sites_[Index(id)];
  if (!imported) imported = to_.Add(Imported(from_[id]));
  return *imported;
}

JitAddressId TableImporter::operator()(JitAddressId id) {
  return Remember(jit_addresses_, id, [&] { return to_.Add(from_[id]); });
}

TaskId TableImporter::operator()(TaskId id) {
  if (Index(id) >= tasks_.size()) tasks_.resize(Index(id) + 1);
  std::vector<TaskId> missing;
  for (TaskId at = id; at != TaskId{} && tasks_[Index(at)] == TaskId{}; at = from_[at].parent) {
    missing.push_back(at);
  }
  for (; !missing.empty(); missing.pop_back()) {
    Task row = from_[missing.back()];
    row.parent = tasks_[Index(row.parent)];
    row.created_at = (*this)(row.created_at);
    row.function = (*this)(row.function);
    Import(row.labels);
    tasks_[Index(missing.back())] = to_.Add(row);
  }
  return tasks_[Index(id)];
}

EventTypeId TableImporter::operator()(EventTypeId id) {
  return Remember(event_types_, id, [&] {
    return to_.Add(EventType{(*this)(from_[id].name), (*this)(from_[id].unit)});
  });
}

void TableImporter::Import(std::vector<Label>& labels) {
  for (Label& label : labels) label = {(*this)(label.first), (*this)(label.second)};
}

void TableImporter::Import(Batch& batch) {
  const auto import = [this](auto&... ids) { ((ids = (*this)(ids)), ...); };
  for (Sample& row : batch.samples) import(row.thread, row.site);
  for (Ledger& row : batch.ledgers) import(row.thread);
  for (MemoryReading& row : batch.memory) import(row.process);
  for (Holding& row : batch.holdings) import(row.thread, row.site);
  for (Span& row : batch.spans) import(row.name, row.thread, row.end_thread);
  for (CallCount& row : batch.calls) import(row.function, row.caller);
  for (Total& row : batch.totals) import(row.thread, row.site);
  for (LateName& row : batch.late_names) import(row.address, row.frame);
  for (Wakeup& row : batch.wakeups) import(row.woken, row.waker_thread);
  for (EventSample& row : batch.events) import(row.type, row.thread, row.site);
  for (Sample& row : batch.task_samples) import(row.thread, row.site);
  for (Ledger& row : batch.task_ledgers) import(row.thread);
  for (Total& row : batch.task_totals) import(row.thread, row.site);
}

}  // namespace perfd
