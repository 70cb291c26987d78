#include "daemon/session/session.h"

#include <sys/eventfd.h>
#include <sys/utsname.h>

#include <deque>
#include <future>
#include <semaphore>

#include <fmt/format.h>

#include "base/version.h"
#include "daemon/session/governor.h"
#include "daemon/session/publisher.h"
#include "daemon/session/targets.h"
#include "daemon/spans/tracer.h"
#include "daemon/tasks/task_watcher.h"

namespace perfd {
namespace {

constexpr int64_t kTickNs = 100 * kMillisecond;
constexpr int64_t kContinuousTickNs = 500 * kMillisecond;
// While a batch waits for its records, and during the start's burst of work.
constexpr int64_t kQuickTickNs = 20 * kMillisecond;
constexpr int64_t kCpuCheckNs = kSecond;
constexpr int kMostSeedingSweeps = 8;
constexpr char kTooManyStalls[] =
    "so many threads waited for long that even waits of a second were only sampled; a larger "
    "--max-overhead keeps them all";

// 1% to 4% off the one asked for, so that work with that very period cannot hide between ticks.
int64_t PickPeriodNs(int32_t frequency_hz, bool may_shorten) {
  const double offset = 0.01 + 0.03 * arc4random_uniform(1000) / 1000;
  const bool shorten = may_shorten && arc4random_uniform(2) == 0;
  return static_cast<int64_t>((shorten ? 1 - offset : 1 + offset) * kSecond / frequency_hz);
}

template <class T>
bool IsReady(const std::future<T>& future) {
  return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

// A window of time that is over, though some of its records may still wait for unwind rules.
struct ClosingWindow {
  bool is_ready() const { return IsReady(records) && (!tasks.valid() || IsReady(tasks)); }

  ClosedWindow window;
  std::future<RawBatch> records;
  std::future<std::vector<RawTasks>> tasks;  // not valid if they are not wanted
  LoggedWakeups wakeups;
  std::map<std::string, int64_t> losses;
  std::vector<std::string> notices;
};

Origin OriginOf(const CaptureOptions& options) {
  utsname system{};
  uname(&system);
  const std::string host = options.host.empty() ? system.nodename : options.host;
  return {std::string(Version()), host,          options.target, options.frequency_hz, OnlineCpus(),
          options.continuous,     system.machine};
}

}  // namespace

// The session's own thread keeps time: it sweeps, hands each raw batch on, and runs the governor.
struct Session::Impl {
  Impl(CaptureOptions options, ObjectStore& objects)
      : options(std::move(options)), background(objects) {}

  absl::Status Begin(BatchSink sink);
  void LoadExpectedWalkers();
  void StartTracer();
  void WatchTasks();
  void FollowMemory();
  absl::Status Seed();
  absl::Status Run();
  absl::Status Tick(int64_t now_ns);
  absl::Status StayPaused();
  bool BatchIsDue(int64_t now_ns);
  int64_t tick_ns() const { return options.continuous ? kContinuousTickNs : kTickNs; }
  absl::Status CloseBatch(SweepKind kind);
  void CountProbes(ClosingWindow& closing);
  ClosedWindow TakeClosed();
  absl::Status End();
  absl::StatusOr<int64_t> Sweep(SweepKind kind, int64_t time_ns);
  void Wake() const { eventfd_write(wake.get(), 1); }

  CaptureOptions options;
  Background background;
  UniqueFd wake{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<bool> stop = false;
  std::atomic<bool> flush = false;
  std::atomic<bool> pause = false;
  std::atomic<bool> pause_delayed = false;
  std::binary_semaphore resume{0};
  std::binary_semaphore obeyed{0};  // it has paused, or resumed

  CostTotals cost{background};
  ThreadCost own_cost{cost};
  Targets targets;
  std::unique_ptr<Probes> probes;
  std::optional<WakeupReader> wakeups;
  std::unique_ptr<Tracer> tracer;  // null if no uprobes are wanted
  std::unique_ptr<TaskWatcher> tasks;
  std::unique_ptr<Drainer> drainer;
  EventSources events;
  std::unique_ptr<Governor> governor;
  std::unique_ptr<Publisher> publisher;
  std::future<void> seeded;  // the processes that were there at the start have been examined
  std::deque<ClosingWindow> closing_windows;
  std::vector<std::string> notices;
  perfd_meter reported{};
  int64_t begin_ns = 0;
  int64_t batch_begin_ns = 0;
  int64_t batch_paused_ns = 0;
  int64_t ticked_ns = 0;
  int64_t cpus_checked_ns = 0;
  std::thread thread;
};

absl::Status Session::Impl::Begin(BatchSink sink) {
  PERFD_ASSIGN(targets, Targets::Watch(options.pids));
  const int32_t max_hz = MaxSampleRateHz();
  if (options.frequency_hz > max_hz) {
    notices.push_back(
        fmt::format("sampling at {} Hz, not {} Hz: that is the kernel's limit "
                    "(kernel.perf_event_max_sample_rate)",
                    max_hz, options.frequency_hz));
    options.frequency_hz = max_hz;
  }
  const int64_t period_ns = PickPeriodNs(options.frequency_hz, options.frequency_hz < 0.9 * max_hz);
  const Origin origin = OriginOf(options);

  // Starts a helper while the probes load.
  const auto vdso = background.Run({"vdso", "[vdso]"}, Lane::kOpening,
                                   [](ObjectStore& objects) { return objects.Vdso(); });
  PERFD_ASSIGN(probes, Probes::Load(options));
  wakeups = probes->OpenWakeupLog();
  LoadExpectedWalkers();
  PERFD_ASSIGN(drainer, Drainer::Start(options, origin.host, period_ns, *probes, background, cost));
  StartTracer();
  if (options.tasks) WatchTasks();
  governor = std::make_unique<Governor>(options, period_ns, *probes, *drainer, events, cost);
  events.Spare(drainer->spared_cpus());
  PERFD_TRY(events.Open(options.events, probes->event_program_fd(), period_ns, notices));
  PERFD_TRY(governor->hooks().Start());
  publisher = std::make_unique<Publisher>(background, origin, std::move(sink), cost);
  own_cost.Forgive();  // loading probes is over before anything is captured
  begin_ns = batch_begin_ns = MonotonicNs();
  PERFD_TRY(Seed());
  if (options.from_exec) begin_ns = batch_begin_ns = MonotonicNs();  // the command is still held
  if (!tracer || options.from_exec || !options.probes_functions()) return absl::OkStatus();
  seeded.wait();
  tracer->Settle();
  return options.pids.empty() ? absl::OkStatus() : tracer->CheckAllFound();
}

// Loading a walker takes longer than many a script runs.
void Session::Impl::LoadExpectedWalkers() {
  for (const Runtime* runtime : Runtimes()) {
    for (std::string_view name : options.expected_names) {
      if (name.starts_with("lib")) name.remove_prefix(3);
      if (runtime->has_walker() && name.starts_with(runtime->name()))
        probes->walkers().Load(IdOf(*runtime), runtime->name());
    }
  }
  probes->walkers().AwaitLoads();
}

void Session::Impl::StartTracer() {
  if (!options.probes_functions() && !(options.marks && ProbeKernelFeatures().uprobes)) return;
  tracer = std::make_unique<Tracer>(options, *probes, background);
  drainer->WatchCode(std::bind_front(&Tracer::Examine, tracer.get()));
  if (!options.from_exec) return;
  for (const int32_t pid : options.pids) {
    for (const std::string& path : options.expected_files) tracer->Expect(pid, path);
  }
  tracer->Settle();
}

void Session::Impl::WatchTasks() {
  tasks = std::make_unique<TaskWatcher>(options, background.objects(),
                                        probes->ShareDescriptorProbe(), cost.task_ns);
  drainer->WatchPrograms(std::bind_front(&TaskWatcher::Examine, tasks.get()));
}

void Session::Impl::FollowMemory() {
  const absl::Status status = governor->FollowMemory();
  if (status.ok()) return;
  notices.push_back(fmt::format("who holds memory is not recorded: {}", Message(status)));
}

absl::StatusOr<int64_t> Session::Impl::Sweep(SweepKind kind, int64_t time_ns) {
  return probes->Sweep(kind, time_ns, [this] { drainer->MakeRoom(); });
}

// A thread that the sweep has not reached yet can start one that it has passed.
absl::Status Session::Impl::Seed() {
  // The budget cannot act yet, and on a slow machine samples at the full rate would fill the ring.
  drainer->PauseTimers(true);
  for (int round = 0; round < kMostSeedingSweeps; ++round) {
    PERFD_ASSIGN(const int64_t admitted, Sweep(SweepKind::kSeed, MonotonicNs()));
    if (admitted == 0 || options.pids.empty() || options.from_exec) break;
  }
  if (options.memory) FollowMemory();
  // Their interpreters must be known before a sweep copies their stacks.
  seeded = drainer->CaughtUp();
  drainer->PauseTimers(false);
  if (!options.pids.empty()) seeded.wait();
  return absl::OkStatus();
}

absl::Status Session::Impl::CloseBatch(SweepKind kind) {
  PERFD_TRY(governor->hooks().CloseWindow());
  const int64_t now_ns = MonotonicNs();
  const bool last = kind == SweepKind::kLast;
  std::future<std::vector<RawTasks>> of_tasks;
  if (tasks) of_tasks = tasks->EndBatch(now_ns, last);
  drainer->PauseTimers(last);
  PERFD_TRY(Sweep(kind, now_ns).status());
  drainer->PauseTimers(last);  // the sweep may have paused them, to get room
  batch_paused_ns = 0;
  ClosingWindow& closing = closing_windows.emplace_back();
  ClosedWindow& closed = closing.window;
  closed = {.begin_ns = std::exchange(batch_begin_ns, now_ns), .end_ns = now_ns, .last = last};
  closing.records =
      drainer->EndBatch(now_ns, tracer ? tracer->TakeCounts() : std::vector<CountedCalls>(), last);
  closing.tasks = std::move(of_tasks);
  CountProbes(closing);
  closed.stretch = governor->EndStretch(now_ns);
  closing.wakeups = wakeups->Take();
  if (closed.stretch.part_time_ns != 0) closing.wakeups = {};
  closing.notices = std::exchange(notices, {});
  return absl::OkStatus();
}

void Session::Impl::CountProbes(ClosingWindow& closing) {
  const perfd_meter meter = probes->ReadMeters().Sum();
  closing.window.probe_cost_ns = ProbeCostNs(meter) - ProbeCostNs(reported);
  for (const auto& [cause, count] :
       {std::pair{"stacks (ring full)", &perfd_meter::lost_stacks},
        std::pair{"records (ring full)", &perfd_meter::lost_records},
        std::pair{"events' samples (interrupts)", &perfd_meter::dropped_events},
        std::pair{"threads (no memory)", &perfd_meter::lost_threads}}) {
    const auto lost = static_cast<int64_t>(meter.*count - reported.*count);
    if (lost != 0) closing.losses[cause] = lost;
  }
  reported = meter;
}

// Waits for the oldest window's records.
ClosedWindow Session::Impl::TakeClosed() {
  ClosingWindow closing = std::move(closing_windows.front());
  closing_windows.pop_front();
  RawBatch& raw = closing.window.raw = closing.records.get();
  raw.losses.merge(closing.losses);
  raw.wakeups = std::move(closing.wakeups);
  const auto add = [&](std::vector<std::string> more) {
    std::ranges::move(more, std::back_inserter(raw.notices));
  };
  add(std::move(closing.notices));
  if (closing.tasks.valid()) raw.tasks = closing.tasks.get();
  for (RawTasks& of_process : raw.tasks) add(std::move(of_process.notices));
  add(probes->walkers().TakeNotices());
  if (tracer) {
    const bool last = closing.window.last;
    if (last && options.probes_functions()) tracer->Settle();  // for what it has to say
    add(tracer->TakeNotices(last));
  }
  own_cost.Charge();
  return std::move(closing.window);
}

absl::Status Session::Impl::End() {
  PERFD_TRY(CloseBatch(SweepKind::kLast));
  std::vector<ClosedWindow> windows;
  while (!closing_windows.empty()) windows.push_back(TakeClosed());
  // The target should not pay for probes while its last batch is named.
  governor.reset();
  events = {};
  drainer.reset();
  tasks.reset();
  tracer.reset();
  wakeups.reset();
  probes.reset();
  for (ClosedWindow& window : windows) publisher->Publish(std::move(window));
  return absl::OkStatus();
}

// While an earlier batch is on its way, this one just grows, up to its limit.
bool Session::Impl::BatchIsDue(int64_t now_ns) {
  if (!closing_windows.empty() || publisher->busy() || !IsReady(seeded)) return false;
  if (governor->hooks().in_window()) return false;
  return flush.exchange(false) || drainer->batch_is_large() ||
         now_ns - batch_begin_ns - batch_paused_ns + tick_ns() / 2 >= options.batch_interval_ns;
}

absl::Status Session::Impl::Tick(int64_t now_ns) {
  ticked_ns = now_ns;
  own_cost.Charge();
  wakeups->Read();
  own_cost.Charge(1);
  PERFD_TRY(governor->Tick());
  if (governor->may_miss_stalls() && std::ranges::count(notices, kTooManyStalls) == 0) {
    notices.emplace_back(kTooManyStalls);
  }
  if (now_ns - cpus_checked_ns < kCpuCheckNs) return absl::OkStatus();
  cpus_checked_ns = now_ns;
  return drainer->RefreshCpus();
}

absl::Status Session::Impl::StayPaused() {
  const bool unfinished = governor->hooks().in_window() || !closing_windows.empty();
  if (unfinished || publisher->busy()) pause_delayed = true;
  if (unfinished) return absl::OkStatus();
  publisher->AwaitIdle();
  PERFD_TRY(governor->hooks().Pause());
  int64_t paused_ns = 0;
  drainer->Suspend([&] {
    const int64_t since_ns = MonotonicNs();
    pause = false;
    obeyed.release();
    resume.acquire();
    paused_ns = MonotonicNs() - since_ns;
  });
  for (int64_t* time_ns : {&batch_paused_ns, &ticked_ns, &cpus_checked_ns}) *time_ns += paused_ns;
  governor->Skip(paused_ns);
  absl::Status status = governor->hooks().Resume(paused_ns);
  obeyed.release();
  return status;
}

absl::Status Session::Impl::Run() {
  const int64_t end_ns = options.duration_ns > 0 ? begin_ns + options.duration_ns : INT64_MAX;
  ticked_ns = cpus_checked_ns = begin_ns;
  HookGovernor& hooks = governor->hooks();
  while (true) {
    const bool hurried = !closing_windows.empty() || !IsReady(seeded);
    const int64_t tick_due_ns = ticked_ns + (hurried ? kQuickTickNs : tick_ns());
    targets.Wait(wake.get(), std::min({tick_due_ns, hooks.due_ns(), end_ns}) - MonotonicNs());
    eventfd_t wakes = 0;
    eventfd_read(wake.get(), &wakes);
    if (publisher->stopped()) return absl::OkStatus();
    if (stop || MonotonicNs() >= end_ns || (targets.all_exited() && !options.continuous)) break;

    PERFD_TRY(hooks.Step());
    const int64_t now_ns = MonotonicNs();
    if (now_ns >= tick_due_ns) PERFD_TRY(Tick(now_ns));
    if (BatchIsDue(now_ns)) PERFD_TRY(CloseBatch(SweepKind::kBatch));
    if (!closing_windows.empty() && closing_windows.front().is_ready()) {
      publisher->Publish(TakeClosed());
    }
    if (pause) PERFD_TRY(StayPaused());
  }
  return End();
}

absl::StatusOr<std::unique_ptr<Session>> Session::Start(
    const CaptureOptions& options, ObjectStore& objects, BatchSink sink,
    std::function<void(const absl::Status&)> finished) {
  std::unique_ptr<Session> session(new Session(std::make_unique<Impl>(options, objects)));
  std::promise<absl::Status> promise;
  std::future<absl::Status> begun = promise.get_future();
  session->impl_->thread =
      std::thread([impl = session->impl_.get(), promise = std::move(promise),
                   sink = std::move(sink), finished = std::move(finished)]() mutable {
        pthread_setname_np(pthread_self(), "session");
        absl::Status status = impl->Begin(std::move(sink));
        promise.set_value(status);
        if (!status.ok()) return;
        status = impl->Run();
        status.Update(impl->publisher->Finish());
        finished(status);
      });
  PERFD_TRY(begun.get());
  return session;
}

Session::Session(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Session::~Session() {
  Stop();
  impl_->thread.join();
}

void Session::Stop() {
  impl_->stop = true;
  impl_->Wake();
}

void Session::Flush() {
  impl_->flush = true;
  impl_->Wake();
}

bool Session::Pause() {
  impl_->pause = true;
  impl_->Wake();
  impl_->obeyed.acquire();
  return impl_->pause_delayed.exchange(false);
}

void Session::Resume() {
  impl_->resume.release();
  impl_->obeyed.acquire();
}

Session::Stats Session::stats() const { return impl_->publisher->stats(); }

}  // namespace perfd
