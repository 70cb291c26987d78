// Turns the probes' records into a RawBatch. It never waits: what a record needs of a file or
// a process is asked for in the background. Not thread-safe, and needs no privileges.
#pragma once

#include <optional>
#include <span>

#include <absl/container/flat_hash_map.h>

#include "daemon/capture/options.h"
#include "daemon/collect/identities.h"
#include "daemon/collect/memory_log.h"
#include "daemon/collect/operations.h"
#include "daemon/collect/raw_batch.h"
#include "daemon/collect/stack_builder.h"
#include "daemon/process/process_table.h"
#include "daemon/runtime/interpreter_finder.h"
#include "proto/event_kinds.h"

namespace perfd {

// What the probes must be told, to read scripts.
struct ScriptControls {
  InterpreterFinder::Tell set_interpreter = [](uint32_t, const perfd_interpreter*) {};
  std::function<void()> resend_code = [] {};
};

// What to do with a record when something that it needs is still on its way.
enum class Patience { kMayWait, kNow };

class Collector {
 public:
  // `background` must outlive this.
  Collector(const CaptureOptions& options, const std::string& host, Background& background,
            std::function<std::string(uint64_t)> kernel_symbol_at, ScriptControls scripts = {});

  // What a running sample stands for, from now on.
  void set_timer_period_ns(int64_t period_ns) { timer_period_ns_ = period_ns; }

  // Is told of each process in scope whenever it has mapped more files.
  using CodeWatcher = std::function<void(int32_t pid, const AddressSpace&)>;
  void set_code_watcher(CodeWatcher watcher) { code_watcher_ = std::move(watcher); }

  // The same, but once its interpreter is known, if it has one.
  using ProgramWatcher = std::function<void(const perfd_header&, const Image&)>;
  void set_program_watcher(ProgramWatcher watcher) { program_watcher_ = std::move(watcher); }

  // A record's events must come before it.
  void Apply(const ProcessEvent& event);
  // False if the record must wait: give it again when a job has ended, and before any later one.
  // Nothing waits for a job that has stalled.
  bool Consume(std::span<const std::byte> bytes, Patience patience);

  // These ask ahead for what a record will need: its process's files, or its unwind rules too. The
  // second is true if nothing more is awaited.
  void AskForProcess(std::span<const std::byte> bytes);
  bool AskForStack(std::span<const std::byte> bytes);
  // What records need of their processes' memory is gathered, and read only after this.
  void SendQuestions() { live_.Send(); }
  // A record needs more than was foreseen, so later ones may too.
  bool asks_again() const { return live_.asks_again(); }

  // The raw batch should be taken soon. At four times the size, samples are dropped.
  bool large() const;

  // Whether Take would have all the names that JIT compilers had written by that time.
  bool ReadyToTake(int64_t sweep_ns) { return !jit_.UpdateLateNames(sweep_ns).waiting(); }
  // Call it after a sweep that began at `sweep_ns`, once all its records are consumed.
  // The counts were read before those records were.
  RawBatch Take(int64_t sweep_ns, const std::vector<CountedCalls>& counts = {});

 private:
  struct Observed {
    ThreadId thread{};
    BuiltStack built;
    uint32_t kernel_traits = 0;
    const AddressSpace* space = nullptr;  // until the next record
    std::string_view global_lock;
  };
  struct Waker {
    uint64_t time_ns = 0;
    WakerKind kind{};
    Observed observed;  // if it is a thread
  };

  struct OpenWait {
    SiteId site{};
    int64_t seen_ns = 0;
  };

  Image& ImageOf(const perfd_header& header, Readiness& readiness);
  const UserStack& UserStackOf(const StackRecord& record, const Image& image, Readiness& readiness);
  std::optional<Observed> Observe(const StackRecord& record, const KernelStack& kernel,
                                  Patience patience);
  void NoteStalls(const StackRecord& record, const Readiness& readiness);
  bool ConsumeStack(const StackRecord& record, Patience patience);
  Site BlockedSite(const StackRecord& record, const Observed& observed);
  SiteId AddBlockedSite(const Site& site, const perfd_stack& wait, const AddressSpace& space);
  void AddWaker(uint64_t serial, const perfd_wait& wait, Site& site);
  void CarryWakers(const RawBatch& taken);
  void BlameGilHolder(const perfd_stack& wait, Site& site);
  void AddRunnable(const perfd_header& header, ThreadId thread, const BuiltStack& built,
                   const perfd_drawn_wait& drawn);
  void AddSample(const perfd_header& header, ThreadId thread, SiteId site, uint64_t time_ns,
                 uint64_t weight_ns);
  SiteId AddRunningSite(const Observed& observed);
  size_t Rows() const;

  void OnRunning(const StackRecord& record, const Observed& observed);
  void OnWait(const StackRecord& record, const Observed& observed);
  void OnWaited(const perfd_waited& record, const Image& image);
  void OnWaiting(const StackRecord& record, const Observed& observed);
  void OnEvent(const StackRecord& record, const Observed& observed);
  void OnLedger(const perfd_ledger& record, const Image& image);

  Background& background_;
  RawBatch raw_;
  ProcessTable processes_;
  KernelNamer kernel_;
  InterpreterFinder interpreters_;
  Scripts scripts_;
  JitNames jit_;
  LiveProcesses live_;
  UserStackReader user_stacks_;
  StackBuilder stacks_;
  Identities identities_;
  OperationLog operations_;
  MemoryLog memory_;
  std::vector<const EventKind*> events_;
  CodeWatcher code_watcher_;
  ProgramWatcher program_watcher_;
  // Image::files_opened as the watcher last saw it, by pid and the image's start.
  absl::flat_hash_map<std::pair<uint32_t, int64_t>, size_t> files_watched_;
  int64_t timer_period_ns_ = 0;
  int64_t last_sweep_ns_ = 0;
  int64_t kernel_names_since_ns_ = 0;
  absl::flat_hash_map<uint64_t, Waker> wakers_;         // by the woken thread's serial
  absl::flat_hash_map<uint64_t, OpenWait> open_waits_;  // by serial, until its end or its ledger
  // Where each thread of a script was last seen, by pid and perfd_script.thread_state.
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, Waker> script_threads_;
};

}  // namespace perfd
