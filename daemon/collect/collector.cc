#include "daemon/collect/collector.h"

#include <algorithm>
#include <cstring>

#include "bpf/futex.h"
#include "daemon/collect/wait_cause.h"

namespace perfd {
namespace {

constexpr uint64_t kLatestTickNs = 500 * kMillisecond;  // after that, the timer was not running
constexpr size_t kLargeBatchRows = 250'000;
constexpr int64_t kKernelNamesLastNs = 5 * kMinute;

template <class Record>
const Record& As(std::span<const std::byte> bytes) {
  return *reinterpret_cast<const Record*>(bytes.data());
}

// A perfd_code has no header but this.
uint32_t TypeOf(std::span<const std::byte> bytes) { return As<uint32_t>(bytes); }

// Not a script's code, nor a waker out of scope.
bool IsAboutThread(std::span<const std::byte> bytes) {
  return TypeOf(bytes) != PERFD_CODE && As<perfd_header>(bytes).serial != 0;
}

Seen SeenIn(const perfd_header& header) {
  return {static_cast<int32_t>(header.pid),
          static_cast<int32_t>(header.tid),
          static_cast<int32_t>(header.parent_pid),
          static_cast<int64_t>(header.time_ns),
          header.start_stack,
          {header.process_name, strnlen(header.process_name, sizeof(header.process_name))}};
}

}  // namespace

Collector::Collector(const CaptureOptions& options, const std::string& host, Background& background,
                     std::function<std::string(uint64_t)> kernel_symbol_at, ScriptControls scripts)
    : background_(background),
      processes_(background, options.pids.empty(), options.fork_depth, options.arguments.any()),
      kernel_(std::move(kernel_symbol_at)),
      interpreters_(background, std::move(scripts.set_interpreter)),
      scripts_(std::move(scripts.resend_code)),
      jit_(background),
      live_(background),
      user_stacks_(background, processes_, scripts_, live_),
      stacks_(scripts_, jit_, raw_),
      identities_(host, options, raw_),
      operations_(options, raw_),
      memory_(options, raw_) {
  for (const std::string& name : options.events) events_.push_back(*FindEventKind(name));
  for (const int32_t pid : options.pids) processes_.Follow(pid);
}

void Collector::Apply(const ProcessEvent& event) {
  if (event.type == ProcessEvent::Type::kRecordsLost) ++raw_.losses["mapping records"];
  processes_.Apply(event);
}

size_t Collector::Rows() const {
  return raw_.samples.size() + raw_.ledgers.size() + raw_.spans.size() + raw_.faults.size() +
         raw_.events.size() + raw_.builder.tables().stacks.size();
}

bool Collector::large() const { return Rows() > kLargeBatchRows; }

bool Collector::Consume(std::span<const std::byte> bytes, Patience patience) {
  const uint32_t type = TypeOf(bytes);
  if (type == PERFD_CODE) {
    scripts_.Define(bytes);
    return true;
  }
  const size_t limit = (type == PERFD_LEDGER || type == PERFD_WAITING ? 8 : 4) * kLargeBatchRows;
  if (type != PERFD_CALLER && Rows() > limit) {
    ++raw_.losses["slow reader"];
    return true;
  }
  if (type <= PERFD_LAST_WITH_STACK) return ConsumeStack(StackRecord(bytes), patience);

  const auto& header = As<perfd_header>(bytes);
  Readiness readiness;
  const Image& image = ImageOf(header, readiness);
  if (readiness.waiting() && patience == Patience::kMayWait) return false;
  if (type == PERFD_LEDGER) OnLedger(As<perfd_ledger>(bytes), image);
  if (type == PERFD_WAITED) OnWaited(As<perfd_waited>(bytes), image);
  if (type == PERFD_COMMAND) {
    const auto& command = As<perfd_command>(bytes);
    const size_t bytes_sent = std::min<size_t>(command.bytes, sizeof(command.text));
    *image.command = {CommandLineOf({command.text, bytes_sent}), command.uid};
  }
  if (type == PERFD_CALLER) operations_.Add(As<perfd_caller>(bytes), image);
  if (type == PERFD_SPAN) {
    operations_.Add(As<perfd_span>(bytes), identities_.ThreadOf(header, image));
  }
  return true;
}

bool Collector::ConsumeStack(const StackRecord& record, Patience patience) {
  const perfd_header& header = record.head.header;
  const KernelStack& kernel =
      kernel_.Name(record.kernel, header.type == PERFD_RUNNING || header.type == PERFD_EVENT);
  if (header.type == PERFD_WAKER) {
    if (record.Has(PERFD_STACK_LOST)) return true;
    const WakerKind kind = KindOfWaker(kernel, header.serial != 0);
    const std::optional<Observed> waker =
        kind == WakerKind::kThread ? Observe(record, kernel, patience) : Observed{};
    if (waker) wakers_[record.head.wakee] = {header.time_ns, kind, *waker};
    return waker.has_value();
  }
  const std::optional<Observed> observed = Observe(record, kernel, patience);
  if (!observed) return false;
  if (header.type == PERFD_RUNNING) OnRunning(record, *observed);
  if (header.type == PERFD_WAIT) OnWait(record, *observed);
  if (header.type == PERFD_WAITING) OnWaiting(record, *observed);
  if (header.type == PERFD_EVENT) OnEvent(record, *observed);
  if (header.type == PERFD_FAULT) {
    raw_.faults.push_back({FaultIdOf(header), observed->thread, AddRunningSite(*observed)});
  }
  return true;
}

void Collector::AskForProcess(std::span<const std::byte> bytes) {
  Readiness readiness;
  if (!IsAboutThread(bytes)) return;
  const Image& image = ImageOf(As<perfd_header>(bytes), readiness);
  if (TypeOf(bytes) <= PERFD_LAST_WITH_STACK) user_stacks_.Foresee(StackRecord(bytes), image);
}

bool Collector::AskForStack(std::span<const std::byte> bytes) {
  if (!IsAboutThread(bytes)) return true;
  Readiness readiness;
  const Image& image = ImageOf(As<perfd_header>(bytes), readiness);
  if (TypeOf(bytes) <= PERFD_LAST_WITH_STACK) UserStackOf(StackRecord(bytes), image, readiness);
  return !readiness.waiting();
}

Image& Collector::ImageOf(const perfd_header& header, Readiness& readiness) {
  Image& image = processes_.Find(SeenIn(header));
  readiness = processes_.Update(image);
  if (readiness.waiting()) return image;
  readiness.Add(interpreters_.Examine(header, image, raw_.notices));
  if (program_watcher_ && !readiness.waiting() && header.start_stack != 0 &&
      std::exchange(image.files_reported, image.files_opened) != image.files_opened) {
    program_watcher_(header, image);
  }
  if (code_watcher_) {
    const size_t files = image.files_opened;
    if (std::exchange(files_watched_[{header.pid, image.from_ns}], files) != files) {
      code_watcher_(static_cast<int32_t>(header.pid), image.space);
    }
  }
  return image;
}

// Adds to `readiness` only what this stack lacks.
const UserStack& Collector::UserStackOf(const StackRecord& record, const Image& image,
                                        Readiness& readiness) {
  const UserStack& user = user_stacks_.Read(record, image);
  readiness.Add(user.readiness);
  if (user.ShowsGeneratedCode()) readiness.Add(jit_.Update(record.head.header, image));
  return user;
}

void Collector::NoteStalls(const StackRecord& record, const Readiness& readiness) {
  if (readiness.stalled()) raw_.NoteStall(readiness.awaited);
  if (readiness.waiting() && raw_.losses["stacks (waited too long)"]++ == 0) {
    raw_.notices.emplace_back(
        "perfd fell behind its samples, so some stacks are cut short; sample less often, with -F");
  }
  if (!record.Has(PERFD_MEMORY_LOCKED)) return;
  const Seen seen = SeenIn(record.head.header);
  raw_.NoteStall(ProcessSubject(seen.pid, seen.name).name);
  processes_.WatchLock(seen);
}

std::optional<Collector::Observed> Collector::Observe(const StackRecord& record,
                                                      const KernelStack& kernel,
                                                      Patience patience) {
  const perfd_stack& head = record.head;
  const bool may_wait = patience == Patience::kMayWait;
  Readiness of_image;
  const Image& image = ImageOf(head.header, of_image);
  if (may_wait && of_image.waiting()) return std::nullopt;
  Readiness of_stack;
  const UserStack& user = UserStackOf(record, image, of_stack);
  if (may_wait && of_stack.waiting()) return std::nullopt;

  if (!user.thread_name.empty()) identities_.NameThread(head.header, user.thread_name);
  const ThreadId thread = identities_.ThreadOf(head.header, image);
  memory_.Add(head.header, thread);
  const Observed observed{thread, stacks_.Build(record, user, kernel), kernel.traits, &image.space,
                          user.global_lock};
  NoteStalls(record, of_stack);
  if (user.cut == Cut::kUnreadable && record.Has(PERFD_SWAPPED_OUT)) {
    processes_.BringInStack(SeenIn(head.header), head.stack.address, head.stack.bytes);
  }
  if (head.script.thread_state != 0) {
    // Where it waited for the GIL says nothing of what it did with it.
    script_threads_[{head.header.pid, head.script.thread_state}] = {
        user.global_lock.empty() ? head.header.time_ns : 0, WakerKind::kThread, observed};
  }
  return observed;
}

void Collector::AddSample(const perfd_header& header, ThreadId thread, SiteId site,
                          uint64_t time_ns, uint64_t weight_ns) {
  raw_.samples.push_back(
      {ThreadSerial{header.serial},
       {static_cast<int64_t>(time_ns), static_cast<int64_t>(weight_ns), thread, site}});
}

SiteId Collector::AddRunningSite(const Observed& observed) {
  return raw_.builder.Add(
      Site{.stack = observed.built.stack, .state = State::kRunning, .cut = observed.built.cut});
}

void Collector::OnEvent(const StackRecord& record, const Observed& observed) {
  const EventKind& kind = *events_[record.head.event.number];
  TableBuilder& builder = raw_.builder;
  raw_.events.push_back({builder.Add(EventType{builder.Add(kind.name), builder.Add(kind.unit())}),
                         observed.thread, AddRunningSite(observed),
                         static_cast<int64_t>(record.head.header.time_ns),
                         static_cast<int64_t>(record.head.event.amount)});
}

void Collector::OnRunning(const StackRecord& record, const Observed& observed) {
  const perfd_stack& head = record.head;
  // A tick comes late if a hypervisor took the CPU away, or interrupts were off. The thread has
  // been here all that while.
  const uint64_t gap_ns = head.wait.start_ns == 0 ? 0 : head.header.time_ns - head.wait.start_ns;
  const bool late = gap_ns > 2 * static_cast<uint64_t>(timer_period_ns_) && gap_ns < kLatestTickNs;
  const uint64_t weight_ns = late ? gap_ns : timer_period_ns_;
  AddSample(head.header, observed.thread, AddRunningSite(observed),
            late ? head.wait.start_ns : head.header.time_ns, weight_ns);
  if (code_watcher_ && (observed.kernel_traits & kTrap) != 0) {
    raw_.trap_ns += static_cast<int64_t>(weight_ns);
  }
}

Site Collector::BlockedSite(const StackRecord& record, const Observed& observed) {
  const WaitCause cause =
      CauseOfWait(record.head, record.text, observed.kernel_traits, observed.global_lock);
  return {.stack = observed.built.stack,
          .detail = raw_.builder.Add(cause.detail),
          .state = State::kBlocked,
          .reason = cause.reason,
          .cut = observed.built.cut,
          .waits_for = cause.waits_for,
          .wait_kind = cause.kind};
}

SiteId Collector::AddBlockedSite(const Site& site, const perfd_stack& wait,
                                 const AddressSpace& space) {
  const SiteId id = raw_.builder.Add(site);
  if (site.waits_for != WaitsFor::kLock || IsGlobalLock(raw_.builder.tables()[site.detail]))
    return id;
  const auto [entry, is_new] = raw_.locks.try_emplace(id);
  RawLock& lock = entry->second;
  lock.pid = static_cast<int32_t>(wait.header.pid);
  lock.owner_tid = static_cast<int32_t>(wait.target.owner_word & PERFD_FUTEX_TID_MASK);
  const uint64_t address = wait.registers[PERFD_FIRST_ARGUMENT];
  if (const Mapping* below = is_new ? space.FileBelow(address) : nullptr) {
    lock.code = *below->code;
    lock.offset = below->OffsetOf(address);
  }
  return id;
}

void Collector::AddWaker(uint64_t serial, const perfd_wait& wait, Site& site) {
  const auto found = wakers_.extract(serial);
  // One from before this wait began belongs to a wait that was not drawn after all.
  if (!found || found.mapped().time_ns < wait.start_ns) return;
  const Waker& waker = found.mapped();
  site.waker = waker.kind;
  site.waker_thread = waker.observed.thread;
  site.waker_stack = waker.observed.built.stack;
  site.waker_cut = waker.observed.built.cut;
}

// A wait for the GIL times out every few milliseconds, to ask the holder for it. The timer is not
// what the thread was waiting for.
void Collector::BlameGilHolder(const perfd_stack& wait, Site& site) {
  if (site.waker == WakerKind::kThread || wait.script.gil_holder == wait.script.thread_state)
    return;
  const auto found = script_threads_.find({wait.header.pid, wait.script.gil_holder});
  if (found == script_threads_.end()) return;
  const Waker& holder = found->second;
  const bool seen_meanwhile = holder.time_ns >= wait.wait.start_ns;
  site.waker = WakerKind::kThread;
  site.waker_thread = holder.observed.thread;
  site.waker_stack = seen_meanwhile ? holder.observed.built.stack : StackId{};
  site.waker_cut = seen_meanwhile ? holder.observed.built.cut : Cut::kUnsampled;
}

void Collector::OnWait(const StackRecord& record, const Observed& observed) {
  const perfd_stack& head = record.head;
  if (head.blocked_weight_ns != 0) {
    Site site = BlockedSite(record, observed);
    site.exact = record.Has(PERFD_BLOCKED_EXACT);
    AddWaker(head.header.serial, head.wait, site);
    if (!observed.global_lock.empty()) BlameGilHolder(head, site);
    AddSample(head.header, observed.thread, AddBlockedSite(site, head, *observed.space),
              head.wait.start_ns, head.blocked_weight_ns);
  }
  AddRunnable(head.header, observed.thread, observed.built,
              {head.wait, head.blocked_weight_ns, head.runnable_weight_ns});
}

void Collector::AddRunnable(const perfd_header& header, ThreadId thread, const BuiltStack& built,
                            const perfd_drawn_wait& drawn) {
  if (drawn.runnable_weight_ns == 0) return;
  const bool throttled = (header.flags & PERFD_THROTTLED) != 0;
  const Site site{.stack = built.stack,
                  .detail = throttled ? raw_.builder.Add(kThrottled) : StringId{},
                  .state = State::kRunnable,
                  .cut = built.cut,
                  .exact = (header.flags & PERFD_RUNNABLE_EXACT) != 0};
  AddSample(header, thread, raw_.builder.Add(site), drawn.wait.start_ns + drawn.wait.blocked_ns,
            drawn.runnable_weight_ns);
}

// If its stack came in an earlier batch, the thread's account puts that in.
void Collector::OnWaited(const perfd_waited& record, const Image& image) {
  const perfd_header& header = record.header;
  const ThreadId thread = identities_.ThreadOf(header, image);
  const auto found = open_waits_.extract(header.serial);
  Site site = found ? raw_.builder.tables()[found.mapped().site]
                    : Site{.state = State::kBlocked, .reason = Reason::kOther, .cut = Cut::kLost};
  if (record.drawn.blocked_weight_ns != 0) {
    site.exact = (header.flags & PERFD_BLOCKED_EXACT) != 0;
    AddWaker(header.serial, record.drawn.wait, site);
    const SiteId id = raw_.builder.Add(site);
    const auto lock = found ? raw_.locks.find(found.mapped().site) : raw_.locks.end();
    if (lock != raw_.locks.end()) raw_.locks[id] = lock->second;
    AddSample(header, thread, id, record.drawn.wait.start_ns, record.drawn.blocked_weight_ns);
  }
  AddRunnable(header, thread, {site.stack, site.cut}, record.drawn);
}

void Collector::OnWaiting(const StackRecord& record, const Observed& observed) {
  Site site = BlockedSite(record, observed);
  site.exact = true;
  open_waits_[record.head.header.serial] = {AddBlockedSite(site, record.head, *observed.space),
                                            static_cast<int64_t>(record.head.header.time_ns)};
}

void Collector::OnLedger(const perfd_ledger& record, const Image& image) {
  const perfd_header& header = record.header;
  const ThreadId thread = identities_.ThreadOf(header, image);
  memory_.Add(header, thread);
  operations_.Add(record, thread);
  const auto found = open_waits_.extract(header.serial);
  const OpenWait open_wait = found ? found.mapped() : OpenWait{};
  // This batch has the last of its blocked time, so the waker cannot be left until it resumes.
  Site woken_by;
  if (record.open_wait.runnable_ns != 0) AddWaker(header.serial, record.open_wait, woken_by);
  raw_.ledgers.push_back({.serial = ThreadSerial{header.serial},
                          .thread = thread,
                          .time_ns = static_cast<int64_t>(header.time_ns),
                          .totals = record.totals,
                          .counters = record.counters,
                          .open_wait = record.open_wait,
                          .open_site = open_wait.site,
                          .open_site_ns = open_wait.seen_ns,
                          .woken_by = raw_.builder.Add(woken_by),
                          .open_site_sent = (header.flags & PERFD_STACK_SENT) != 0,
                          .exiting = (header.flags & PERFD_EXITING) != 0,
                          .gone = (header.flags & PERFD_GONE) != 0,
                          .creator_serial = record.creator_serial,
                          .own_tid = static_cast<int32_t>(record.own_tid)});
}

// Of threads that have been woken and have yet to run. One that a whole batch has not claimed is of
// a wait that was not drawn after all.
void Collector::CarryWakers(const RawBatch& taken) {
  absl::erase_if(wakers_, [&](const auto& item) {
    return static_cast<int64_t>(item.second.time_ns) < last_sweep_ns_;
  });
  TableImporter import(taken.builder.tables(), raw_.builder);
  for (auto& [serial, waker] : wakers_) {
    Observed& observed = waker.observed;
    for (const FrameId frame : taken.builder.tables().FramesOf(observed.built.stack)) {
      const auto code = taken.code.find(taken.builder.tables()[frame].module);
      if (code != taken.code.end()) raw_.code[import(code->first)] = code->second;
    }
    observed = {import(observed.thread), {import(observed.built.stack), observed.built.cut}};
  }
}

RawBatch Collector::Take(int64_t sweep_ns, const std::vector<CountedCalls>& counts) {
  operations_.Add(counts, stacks_);
  stacks_.Finish();
  user_stacks_.Forget();
  live_.Trim(sweep_ns, raw_.notices);
  if (const int64_t refused = background_.TakeRefusals()) raw_.losses["file requests"] = refused;
  RawBatch taken = std::exchange(raw_, {});
  script_threads_.clear();
  identities_.Reset();
  open_waits_.clear();
  memory_.Reset();
  CarryWakers(taken);

  // Each sweep finds every living process, so one that two sweeps have missed has gone.
  processes_.Forget(std::exchange(last_sweep_ns_, sweep_ns));
  for (const int32_t pid : operations_.AwaitedRuns()) processes_.Follow(pid);
  if (files_watched_.size() > 2 * processes_.size()) files_watched_.clear();
  if (sweep_ns - kernel_names_since_ns_ > kKernelNamesLastNs) {
    kernel_.Forget();
    kernel_names_since_ns_ = sweep_ns;
  }
  return taken;
}

}  // namespace perfd
