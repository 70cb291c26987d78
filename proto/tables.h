// The interned rows that samples refer to. None of these classes is thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/model.h"

namespace perfd {

// Adding a row invalidates references to the others of its table.
struct Tables {
  std::vector<std::string> strings{1};  // valid UTF-8, and otherwise untrusted
  std::vector<Module> modules{1};
  std::vector<Frame> frames{1};
  std::vector<Stack> stacks{1};
  std::vector<Process> processes{1};
  std::vector<Thread> threads{1};
  std::vector<Site> sites{1};
  std::vector<JitAddress> jit_addresses{1};
  std::vector<Task> tasks{1};
  std::vector<EventType> event_types{1};

  const std::string& operator[](StringId id) const { return strings[Index(id)]; }
  const Module& operator[](ModuleId id) const { return modules[Index(id)]; }
  const Frame& operator[](FrameId id) const { return frames[Index(id)]; }
  const Stack& operator[](StackId id) const { return stacks[Index(id)]; }
  const Process& operator[](ProcessId id) const { return processes[Index(id)]; }
  const Thread& operator[](ThreadId id) const { return threads[Index(id)]; }
  const Site& operator[](SiteId id) const { return sites[Index(id)]; }
  const JitAddress& operator[](JitAddressId id) const { return jit_addresses[Index(id)]; }
  const Task& operator[](TaskId id) const { return tasks[Index(id)]; }
  const EventType& operator[](EventTypeId id) const { return event_types[Index(id)]; }

  bool IsTask(ThreadId thread) const { return (*this)[thread].task != TaskId{}; }
  bool IsCrowd(ThreadId thread) const {
    return (*this)[(*this)[thread].task].crowd != Crowd::kOneTask;
  }

  // Its tid, or a task's id.
  uint64_t NumberOf(const Thread& thread) const {
    return thread.task == TaskId{} ? thread.tid : (*this)[thread.task].id;
  }
  // Its process's, and then a task's own under other keys.
  std::vector<Label> LabelsOf(const Thread& thread) const;

  // Of all the tables together.
  size_t Rows() const;
  // Outermost first.
  std::vector<FrameId> FramesOf(StackId stack) const;
};

// The text with '?' for each byte that is not part of a UTF-8 character.
std::string ValidUtf8(std::string_view bytes);

// Tables in which equal rows have one id.
class TableBuilder {
 public:
  TableBuilder();
  TableBuilder(TableBuilder&&) noexcept;
  TableBuilder& operator=(TableBuilder&&) noexcept;
  ~TableBuilder();

  // The address stays the same when the builder moves.
  const Tables& tables() const;

  StringId Add(std::string_view bytes);  // makes them valid UTF-8
  ModuleId Add(const Module& row);
  FrameId Add(const Frame& row);
  StackId Add(const Stack& row);
  ProcessId Add(const Process& row);
  ThreadId Add(const Thread& row);
  SiteId Add(const Site& row);
  JitAddressId Add(const JitAddress& row);
  TaskId Add(const Task& row);
  EventTypeId Add(const EventType& row);

 private:
  struct Indexes;
  std::unique_ptr<Indexes> indexes_;
};

// Copies rows, and all that they refer to, into other tables: each once, and only on demand.
// `from` may grow meanwhile. Both must outlive the importer.
class TableImporter {
 public:
  TableImporter(const Tables& from, TableBuilder& to) : from_(from), to_(to) {}
  virtual ~TableImporter() = default;

  StringId operator()(StringId id);
  ModuleId operator()(ModuleId id);
  FrameId operator()(FrameId id);
  StackId operator()(StackId id);
  ProcessId operator()(ProcessId id);
  ThreadId operator()(ThreadId id);
  SiteId operator()(SiteId id);
  JitAddressId operator()(JitAddressId id);
  TaskId operator()(TaskId id);
  EventTypeId operator()(EventTypeId id);

  // Rewrites every id in the batch.
  void Import(Batch& batch);

 protected:
  // A row with its ids rewritten. An importer that edits rows on their way overrides these.
  virtual Frame Imported(Frame row);
  virtual Site Imported(Site row);
  virtual Process ImportedProcess(Process row);

  const Tables& from() const { return from_; }
  TableBuilder& to() const { return to_; }

 private:
  void Import(std::vector<Label>& labels);

  const Tables& from_;
  TableBuilder& to_;
  std::vector<StringId> strings_;
  std::vector<ModuleId> modules_;
  std::vector<FrameId> frames_;
  std::vector<StackId> stacks_;
  std::vector<ProcessId> processes_;
  std::vector<ThreadId> threads_;
  std::vector<std::optional<SiteId>> sites_;
  std::vector<StackId> missing_stacks_;
  std::vector<JitAddressId> jit_addresses_;
  std::vector<TaskId> tasks_;
  std::vector<EventTypeId> event_types_;
};

using ImporterFactory =
    std::function<std::unique_ptr<TableImporter>(const Tables& from, TableBuilder& to)>;

}  // namespace perfd
