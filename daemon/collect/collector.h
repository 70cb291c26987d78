// Turns the probes' records into a Harvest. Not thread-safe, and needs no privileges.
#pragma once

#include <span>

#include <absl/container/flat_hash_map.h>

#include "daemon/capture/options.h"
#include "daemon/collect/harvest.h"
#include "daemon/collect/identities.h"
#include "daemon/collect/operations.h"
#include "daemon/collect/stack_builder.h"
#include "daemon/process/process_table.h"
#include "daemon/runtime/interpreter_finder.h"

namespace perfd {

// What the probes must be told, to read scripts.
struct ScriptControls {
  InterpreterFinder::Tell set_interpreter = [](uint32_t, const perfd_interpreter*) {};
  std::function<void()> resend_code = [] {};
};

class Collector {
 public:
  Collector(const CaptureOptions& options, const std::string& host, ObjectStore& objects,
            std::function<std::string(uint64_t)> kernel_symbol_at, ScriptControls scripts = {});

  // What a running sample stands for, from now on.
  void set_timer_period_ns(int64_t period_ns) { timer_period_ns_ = period_ns; }

  // Is told of each process in scope whenever it has mapped more files.
  using CodeWatcher = std::function<void(int32_t pid, const AddressSpace&)>;
  void set_code_watcher(CodeWatcher watcher) { code_watcher_ = std::move(watcher); }

  // A record's events must come before it.
  void Apply(const ProcessEvent& event);
  void Consume(std::span<const std::byte> bytes);

  // The harvest should be taken soon. At four times the size, samples are dropped.
  bool large() const;

  // Call it after a sweep that began at `sweep_ns`, once all its records are consumed.
  // The counts were read before those records were.
  Harvest Take(int64_t sweep_ns, const std::vector<CountedCalls>& counts = {});

 private:
  struct Observed {
    ThreadId thread{};
    BuiltStack built;
    uint32_t kernel_traits = 0;
  };
  struct Waker {
    uint64_t time_ns = 0;
    WakerKind kind{};
    Observed observed;  // if it is a thread
  };

  Image& ImageOf(const perfd_header& header);
  Observed Observe(const StackRecord& record, const KernelStack& kernel);
  const KernelStack& KernelStackOf(const StackRecord& record);
  Site BlockedSite(const StackRecord& record, const Observed& observed);
  void AddWaker(const perfd_stack& wait, Site& site);
  void BlameGilHolder(const perfd_stack& wait, Site& site);
  void AddSighting(const perfd_header& header, ThreadId thread, const Site& site, uint64_t time_ns,
                   uint64_t weight_ns);
  void NoteMemory(const perfd_header& header, ThreadId thread);
  size_t Rows() const;

  void OnRunning(const StackRecord& record);
  void OnWait(const StackRecord& record);
  void OnWaker(const StackRecord& record);
  void OnWaiting(const StackRecord& record);
  void OnTally(const perfd_tally& record);
  void OnSpan(const perfd_span& record);
  void OnCaller(const perfd_caller& record);

  Harvest harvest_;
  ProcessTable processes_;
  KernelNamer kernel_;
  InterpreterFinder interpreters_;
  Scripts scripts_;
  StackBuilder stacks_;
  Identities identities_;
  OperationLog operations_;
  CodeWatcher code_watcher_;
  // AddressSpace::files_added as the watcher last saw it, by pid and the image's start.
  absl::flat_hash_map<std::pair<uint32_t, int64_t>, size_t> files_watched_;
  int64_t timer_period_ns_ = 0;
  int64_t last_sweep_ns_ = 0;
  int64_t kernel_names_since_ns_ = 0;
  absl::flat_hash_map<uint64_t, Waker> wakers_;       // by the woken thread's serial
  absl::flat_hash_map<uint64_t, SiteId> open_waits_;  // by serial, until its tally
  absl::flat_hash_map<ProcessId, uint64_t> rss_pages_;
  // Where each thread of a script was last seen, by pid and perfd_script.thread_state.
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, Waker> script_threads_;
};

}  // namespace perfd
