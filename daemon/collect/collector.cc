#include "daemon/collect/collector.h"

#include "daemon/collect/wait_cause.h"

namespace perfd {
namespace {

constexpr uint64_t kLatestTickNs = 500 * kMillisecond;  // after that, the timer was not running
constexpr size_t kLargeHarvestRows = 250'000;
constexpr int64_t kKernelNamesLastNs = 5 * kMinute;
constexpr int64_t kUserPageBytes = 4096;

}  // namespace

Collector::Collector(const CaptureOptions& options, const std::string& host, ObjectStore& objects,
                     std::function<std::string(uint64_t)> kernel_symbol_at, ScriptControls scripts)
    : processes_(objects, options.pids.empty(), options.fork_depth),
      kernel_(std::move(kernel_symbol_at)),
      interpreters_(objects, std::move(scripts.set_interpreter)),
      scripts_(std::move(scripts.resend_code)),
      stacks_(objects, scripts_, harvest_),
      identities_(host, options.labels, harvest_),
      operations_(options, harvest_) {
  for (const int32_t pid : options.pids) processes_.Follow(pid);
}

void Collector::Apply(const ProcessEvent& event) {
  if (event.type == ProcessEvent::Type::kRecordsLost) ++harvest_.losses["mapping records"];
  processes_.Apply(event);
}

size_t Collector::Rows() const {
  return harvest_.sightings.size() + harvest_.tallies.size() + harvest_.spans.size() +
         harvest_.builder.tables().stacks.size();
}

bool Collector::large() const { return Rows() > kLargeHarvestRows; }

void Collector::Consume(std::span<const std::byte> bytes) {
  const uint32_t type = reinterpret_cast<const perfd_header*>(bytes.data())->type;
  if (type == PERFD_CODE) return scripts_.Define(bytes);
  if (type == PERFD_CALLER) return OnCaller(*reinterpret_cast<const perfd_caller*>(bytes.data()));
  const size_t limit = (type == PERFD_TALLY || type == PERFD_WAITING ? 8 : 4) * kLargeHarvestRows;
  if (Rows() > limit) {
    ++harvest_.losses["slow reader"];
    return;
  }
  if (type == PERFD_TALLY) return OnTally(*reinterpret_cast<const perfd_tally*>(bytes.data()));
  if (type == PERFD_SPAN) return OnSpan(*reinterpret_cast<const perfd_span*>(bytes.data()));
  const StackRecord record(bytes);
  if (type == PERFD_RUNNING) OnRunning(record);
  if (type == PERFD_WAIT) OnWait(record);
  if (type == PERFD_WAKER) OnWaker(record);
  if (type == PERFD_WAITING) OnWaiting(record);
}

Image& Collector::ImageOf(const perfd_header& header) {
  Image& image =
      processes_.Find({static_cast<int32_t>(header.pid), static_cast<int32_t>(header.tid),
                       static_cast<int32_t>(header.parent_pid),
                       static_cast<int64_t>(header.time_ns), header.start_stack});
  interpreters_.Examine(header, image, harvest_.notices);
  if (code_watcher_) {
    const size_t files = image.space.files_added();
    if (std::exchange(files_watched_[{header.pid, image.from_ns}], files) != files) {
      code_watcher_(static_cast<int32_t>(header.pid), image.space);
    }
  }
  return image;
}

const KernelStack& Collector::KernelStackOf(const StackRecord& record) {
  return kernel_.Name(record.kernel, record.head.header.type == PERFD_RUNNING);
}

Collector::Observed Collector::Observe(const StackRecord& record, const KernelStack& kernel) {
  Image& image = ImageOf(record.head.header);
  const ThreadId thread = identities_.ThreadOf(record.head.header, image);
  NoteMemory(record.head.header, thread);
  const Observed observed{thread, stacks_.Build(record, kernel, image), kernel.traits};
  const perfd_stack& head = record.head;
  if (head.script.thread_state != 0) {
    // Where it waited for the GIL says nothing of what it did with it.
    script_threads_[{head.header.pid, head.script.thread_state}] = {
        head.script.gil_holder == 0 ? head.header.time_ns : 0, WakerKind::kThread, observed};
  }
  return observed;
}

void Collector::NoteMemory(const perfd_header& header, ThreadId thread) {
  const bool gone = (header.flags & PERFD_PROCESS_GONE) != 0;
  if (header.rss_pages == 0 && !gone) return;
  if ((header.flags & PERFD_EXITING) != 0 && !gone) return;
  const ProcessId process = harvest_.builder.tables()[thread].process;
  const uint64_t pages = gone ? 0 : header.rss_pages;
  const auto [it, added] = rss_pages_.emplace(process, pages);
  if (!added && std::exchange(it->second, pages) == pages) return;
  harvest_.memory.push_back({process, static_cast<int64_t>(header.time_ns),
                             static_cast<int64_t>(pages) * kUserPageBytes});
}

void Collector::AddSighting(const perfd_header& header, ThreadId thread, const Site& site,
                            uint64_t time_ns, uint64_t weight_ns) {
  harvest_.sightings.push_back({ThreadSerial{header.serial},
                                {static_cast<int64_t>(time_ns), static_cast<int64_t>(weight_ns),
                                 thread, harvest_.builder.Add(site)}});
}

void Collector::OnRunning(const StackRecord& record) {
  const Observed observed = Observe(record, KernelStackOf(record));
  const Site site{
      .stack = observed.built.stack, .state = State::kRunning, .cut = observed.built.cut};
  const perfd_stack& head = record.head;
  // A tick comes late if a hypervisor took the CPU away, or interrupts were off. The thread has
  // been here all that while.
  const uint64_t gap_ns = head.wait.start_ns == 0 ? 0 : head.header.time_ns - head.wait.start_ns;
  const bool late = gap_ns > 2 * static_cast<uint64_t>(timer_period_ns_) && gap_ns < kLatestTickNs;
  AddSighting(head.header, observed.thread, site, head.header.time_ns,
              late ? gap_ns : timer_period_ns_);
}

Site Collector::BlockedSite(const StackRecord& record, const Observed& observed) {
  const WaitCause cause = CauseOfWait(record.head, record.text, observed.kernel_traits);
  return {.stack = observed.built.stack,
          .detail = harvest_.builder.Add(cause.detail),
          .state = State::kBlocked,
          .reason = cause.reason,
          .cut = observed.built.cut};
}

void Collector::AddWaker(const perfd_stack& wait, Site& site) {
  const auto found = wakers_.extract(wait.header.serial);
  // One from before this wait began belongs to a wait that was not drawn after all.
  if (!found || found.mapped().time_ns < wait.wait.start_ns) return;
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

void Collector::OnWait(const StackRecord& record) {
  const perfd_stack& head = record.head;
  const Observed observed = Observe(record, KernelStackOf(record));
  if (head.blocked_weight_ns != 0) {
    Site site = BlockedSite(record, observed);
    site.exact = record.Has(PERFD_BLOCKED_EXACT);
    AddWaker(head, site);
    BlameGilHolder(head, site);
    AddSighting(head.header, observed.thread, site, head.wait.start_ns, head.blocked_weight_ns);
  }
  if (head.runnable_weight_ns != 0) {
    const Site site{
        .stack = observed.built.stack,
        .detail = record.Has(PERFD_THROTTLED) ? harvest_.builder.Add(kThrottled) : StringId{},
        .state = State::kRunnable,
        .cut = observed.built.cut,
        .exact = record.Has(PERFD_RUNNABLE_EXACT)};
    AddSighting(head.header, observed.thread, site, head.wait.start_ns + head.wait.blocked_ns,
                head.runnable_weight_ns);
  }
}

void Collector::OnWaker(const StackRecord& record) {
  if (record.Has(PERFD_STACK_LOST)) return;
  const KernelStack& kernel = KernelStackOf(record);
  Waker waker{record.head.header.time_ns,
              KindOfWaker(kernel.traits, record.head.header.serial != 0)};
  if (waker.kind == WakerKind::kThread) waker.observed = Observe(record, kernel);
  wakers_[record.head.wakee] = waker;
}

void Collector::OnWaiting(const StackRecord& record) {
  Site site = BlockedSite(record, Observe(record, KernelStackOf(record)));
  site.exact = true;
  open_waits_[record.head.header.serial] = harvest_.builder.Add(site);
}

void Collector::OnTally(const perfd_tally& record) {
  const perfd_header& header = record.header;
  const ThreadId thread = identities_.ThreadOf(header, ImageOf(header));
  NoteMemory(header, thread);
  operations_.Add(record, thread);
  const auto open_wait = open_waits_.extract(header.serial);
  harvest_.tallies.push_back({.serial = ThreadSerial{header.serial},
                              .thread = thread,
                              .time_ns = static_cast<int64_t>(header.time_ns),
                              .totals = record.totals,
                              .counters = record.counters,
                              .open_wait = record.open_wait,
                              .open_site = open_wait ? open_wait.mapped() : SiteId{},
                              .open_site_sent = (header.flags & PERFD_STACK_SENT) != 0,
                              .exiting = (header.flags & PERFD_EXITING) != 0,
                              .gone = (header.flags & PERFD_GONE) != 0});
}

void Collector::OnSpan(const perfd_span& record) {
  operations_.Add(record, identities_.ThreadOf(record.header, ImageOf(record.header)));
}

void Collector::OnCaller(const perfd_caller& record) {
  operations_.Add(record, ImageOf(record.header));
}

Harvest Collector::Take(int64_t sweep_ns, const std::vector<CountedCalls>& counts) {
  operations_.Add(counts, stacks_);
  stacks_.Finish();
  Harvest taken = std::exchange(harvest_, {});
  script_threads_.clear();
  identities_.Reset();
  open_waits_.clear();
  rss_pages_.clear();
  wakers_.clear();  // of threads that were woken and have yet to run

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
