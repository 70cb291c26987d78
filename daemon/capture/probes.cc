#include "daemon/capture/probes.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <thread>

#include <bpf/bpf.h>
#include <spdlog/spdlog.h>

#include "base/file.h"
#include "bpf/probes.skel.h"
#include "daemon/capture/arch.h"
#include "daemon/capture/buffer_sizes.h"
#include "daemon/capture/kernel_features.h"
#include "daemon/capture/preconditions.h"
#include "daemon/capture/system_calls.h"
#include "daemon/process/cgroup.h"

namespace perfd {
namespace {

// Beside its two stacks, a record holds less than this.
constexpr size_t kRecordHeadBytes = 64 << 10;

int LogLibbpf(libbpf_print_level level, const char* format, va_list arguments) {
  char* text = nullptr;
  if (level != LIBBPF_WARN || vasprintf(&text, format, arguments) < 0) return 0;
  const Owned<char, free> owned(text);
  spdlog::debug("{}", text);
  return 0;
}

perfd_huge_pages HugePagePolicy() {
  const std::string choice = ReadFile("/sys/kernel/mm/transparent_hugepage/enabled").value_or("");
  if (choice.find("[always]") != std::string::npos) return PERFD_HUGE_ALWAYS;
  return choice.find("[madvise]") != std::string::npos ? PERFD_HUGE_ADVISED : PERFD_HUGE_NEVER;
}

template <class Row>
std::span<const Row> RowsOf(const UniqueMapping& mapping) {
  return {reinterpret_cast<const Row*>(mapping.get()),
          mapping.get_deleter().size_bytes / sizeof(Row)};
}

absl::Status LoadError(std::string_view what) {
  const bool denied = errno == EPERM || (errno == EACCES && geteuid() != 0);
  return WithRemedy(ErrnoError(what),
                    denied
                        ? "run with sudo or start perfd.service"
                        : "`perfd --log-level debug` logs the kernel's reasons. perfd needs Linux "
                          "6.1 or later, with BPF tracing and without lockdown=confidentiality");
}

}  // namespace

void Probes::Free::operator()(probes_bpf* skeleton) const { probes_bpf__destroy(skeleton); }
void Probes::Free::operator()(bpf_link* link) const { bpf_link__destroy(link); }

Probes::~Probes() = default;

absl::StatusOr<std::unique_ptr<Probes>> Probes::Load(const CaptureOptions& options) {
  static std::once_flag once;
  std::call_once(once, libbpf_set_print, LogLibbpf);
  PERFD_TRY(CheckPreconditions());

  std::unique_ptr<Probes> probes(new Probes);
  probes->skeleton_.reset(probes_bpf__open());
  if (probes->skeleton_ == nullptr) return LoadError("cannot open probes");
  PERFD_TRY(probes->Configure(options));
  if (probes_bpf__load(probes->skeleton_.get()) != 0) return LoadError("cannot load probes");
  size_t image_bytes = 0;
  const auto* image = static_cast<const char*>(probes_bpf__elf_bytes(&image_bytes));
  probes->walkers_ =
      std::make_unique<Walkers>(*probes->skeleton_->obj, std::string_view(image, image_bytes));
  PERFD_TRY(probes->Start(options));
  return probes;
}

absl::Status Probes::Configure(const CaptureOptions& options) {
  perfd_config& config = skeleton_->rodata->config;
  config.scope = options.all               ? PERFD_SCOPE_ALL
                 : !options.cgroup.empty() ? PERFD_SCOPE_CGROUP
                                           : PERFD_SCOPE_PIDS;
  if (config.scope == PERFD_SCOPE_CGROUP) {
    PERFD_ASSIGN(config.cgroup_id, CgroupTree().IdOf(options.cgroup));
  }
  config.max_fork_depth = options.fork_depth < 0 ? UINT32_MAX : options.fork_depth;
  const BufferSizes sizes = SizeBuffers(options, libbpf_num_possible_cpus(), OnlineCpus());
  config.rings = sizes.rings;
  config.ring_bytes = sizes.ring_bytes;
  config.cpus_per_ring = kCpusPerRing;
  config.follows_cpus = !options.all;
  config.max_stack_bytes = options.max_stack_bytes;
  config.from_exec = options.from_exec;
  config.log_entries = sizes.log_entries;
  config.commands = options.arguments.any();
  config.page_threshold = PageThreshold(options.pages_per_sample());
  config.huge_pages = HugePagePolicy();
  config.thorough = !options.continuous;
  if (options.owner) config.owner = {options.owner->uid, options.owner->gid};
  config.notes_owners = options.labels_owners;
  config.page_shift = std::countr_zero(static_cast<uint32_t>(getpagesize()));
  config.address_bits = std::bit_width(getauxval(AT_RANDOM));  // near the top of the first stack
  for (int call = 0; call < PERFD_SYSTEM_CALLS; ++call) {
    config.subjects[call] = SystemCallOf(call).subject;
  }

  skeleton_->bss->settings.home_round = PERFD_HOME_ROUNDS;

  auto& maps = skeleton_->maps;
  bpf_map__set_max_entries(maps.rings, config.rings);
  bpf_map__set_max_entries(maps.ring, config.ring_bytes);
  bpf_map__set_max_entries(maps.root_pids, options.pids.size() + 1);
  bpf_map__set_max_entries(maps.meters, libbpf_num_possible_cpus());
  if (config.log_entries != 0) {
    bpf_map__set_max_entries(maps.wakeup_log, config.log_entries * libbpf_num_possible_cpus());
  }
  ChoosePrograms(options);
  return ConfigureUprobes(options);
}

void Probes::ChoosePrograms(const CaptureOptions& options) {
  auto& programs = skeleton_->progs;
  for (bpf_program* it = nullptr; (it = bpf_object__next_program(skeleton_->obj, it)) != nullptr;) {
    bpf_program__set_autoload(it, false);  // so that no walker is loaded yet
  }
  for (bpf_program* always :
       {programs.on_timer, programs.on_switch, programs.on_new_task, programs.on_exec,
        programs.on_exit, programs.sweep, programs.name_kernel_address}) {
    bpf_program__set_autoload(always, true);
  }
  const bool tracepoint = ProbeKernelFeatures().resume_hook == kResumeTracepoint;
  bpf_program__set_autoload(programs.on_resume, tracepoint);
  bpf_program__set_autoload(programs.on_finish_task_switch, !tracepoint);
  bpf_program__set_autoload(programs.on_waking, options.wakers);
  bpf_program__set_autoload(programs.describe_asked_fd, options.tasks);
  const bool faults = options.memory && !arch::kFaultTracepoints.empty();
  bpf_program__set_autoload(programs.on_fault, faults);
  bpf_program__set_autoload(programs.find_pages, faults);
  bpf_program__set_autoload(programs.on_event, !options.events.empty());
  bpf_program__set_autoload(programs.on_cgroup_move,
                            skeleton_->rodata->config.scope == PERFD_SCOPE_CGROUP);
  bpf_program__set_autoload(programs.on_migration,
                            ProbeKernelFeatures().sleepers_stay_queued || !options.all);
  bpf_program__set_autoload(programs.on_first_wakeup, !options.all);
}

absl::Status Probes::ConfigureUprobes(const CaptureOptions& options) {
  const bool uprobes = ProbeKernelFeatures().uprobes;
  if (!uprobes && (options.probes_functions() || options.only_in_spans)) {
    return absl::FailedPreconditionError(
        "this kernel has no uprobes; boot one built with CONFIG_UPROBE_EVENTS=y, or use --repeat");
  }
  skeleton_->rodata->config.only_in_spans = options.only_in_spans && !options.runs;
  bpf_program__set_autoload(skeleton_->progs.on_function, options.probes_functions());
  bpf_program__set_autoload(skeleton_->progs.on_mark, options.marks && uprobes);
  Uprobes::Prepare(skeleton_->progs.on_function);
  Uprobes::Prepare(skeleton_->progs.on_mark);
  if (options.marks) bpf_map__set_max_entries(skeleton_->maps.marks, PERFD_OPEN_MARKS);
  if (!options.counted_functions.empty()) {
    bpf_map__set_max_entries(skeleton_->maps.callers, PERFD_CALL_COUNTERS);
    bpf_map__set_max_entries(skeleton_->maps.call_counters, PERFD_CALL_COUNTERS);
  }
  return absl::OkStatus();
}

absl::Status Probes::MakeRings() {
  const perfd_config& config = skeleton_->rodata->config;
  while (more_rings_.size() + 1 < config.rings) {
    if (!more_rings_.emplace_back(
            bpf_map_create(BPF_MAP_TYPE_RINGBUF, "ring", 0, 0, config.ring_bytes, nullptr))) {
      return LoadError("cannot make the probes' rings");
    }
  }
  const std::vector<int> fds = ring_fds();
  for (uint32_t group = 0; config.rings > 1 && group < config.rings; ++group) {
    if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.rings), &group, &fds[group], BPF_ANY) !=
        0) {
      return LoadError("cannot make the probes' rings");
    }
  }
  return absl::OkStatus();
}

absl::Status Probes::Start(const CaptureOptions& options) {
  skeleton_->bss->landmark = reinterpret_cast<uint64_t>(&skeleton_->bss->landmark);
  PERFD_TRY(MakeRings());
  for (const int32_t pid : options.pids) {
    const uint8_t present = 1;
    if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.root_pids), &pid, &present, BPF_ANY) != 0) {
      return ErrnoError("cannot set the capture's scope");
    }
  }
  PERFD_ASSIGN(meters_, Map(bpf_map__fd(skeleton_->maps.meters),
                            libbpf_num_possible_cpus() * sizeof(perfd_meter), PROT_READ));
  if (options.logs_wakeups()) {
    const bpf_map* log = skeleton_->maps.wakeup_log;
    PERFD_ASSIGN(wakeup_log_, Map(bpf_map__fd(log),
                                  bpf_map__max_entries(log) * sizeof(perfd_wakeup), PROT_READ));
  }
  if (!options.counted_functions.empty()) {
    PERFD_ASSIGN(call_counters_, Map(bpf_map__fd(skeleton_->maps.call_counters),
                                     PERFD_CALL_COUNTERS * sizeof(perfd_call_counter), PROT_READ));
  }
  PERFD_ASSIGN(page_queries_,
               Map(bpf_map__fd(skeleton_->maps.page_queries),
                   PERFD_PAGE_QUERIES * sizeof(perfd_page_query), PROT_READ | PROT_WRITE));
  auto& programs = skeleton_->progs;
  for (bpf_program* program :
       {programs.on_exit, programs.on_exec, programs.on_new_task, programs.on_cgroup_move,
        programs.on_migration, programs.on_first_wakeup}) {
    if (!bpf_program__autoload(program)) continue;
    if (!lifecycle_.emplace_back(bpf_program__attach(program))) {
      return LoadError("cannot attach probes");
    }
  }
  const bpf_program* resume = bpf_program__autoload(programs.on_resume)
                                  ? programs.on_resume
                                  : programs.on_finish_task_switch;
  hooks_ = std::make_unique<SchedulerHooks>(
      SchedulerHooks::Programs{resume, programs.on_switch, programs.on_waking},
      skeleton_->bss->settings);
  sweep_.reset(bpf_program__attach_iter(programs.sweep, nullptr));
  return sweep_ ? absl::OkStatus() : LoadError("cannot attach probes");
}

absl::StatusOr<Rings> Probes::OpenRings() const {
  const perfd_config& config = skeleton_->rodata->config;
  const size_t stack_bytes = std::max<size_t>(config.max_stack_bytes, PERFD_WAKER_STACK_BYTES);
  std::vector<Ring> rings;
  for (const int fd : ring_fds()) {
    PERFD_ASSIGN(Ring ring, Ring::Open(fd, config.ring_bytes, 2 * stack_bytes + kRecordHeadBytes));
    rings.push_back(std::move(ring));
  }
  return Rings(std::move(rings));
}

WakeupReader Probes::OpenWakeupLog() const {
  return {RowsOf<perfd_meter>(meters_), RowsOf<perfd_wakeup>(wakeup_log_)};
}

std::vector<int> Probes::ring_fds() const {
  std::vector<int> fds = {bpf_map__fd(skeleton_->maps.ring)};
  for (const UniqueFd& ring : more_rings_) fds.push_back(ring.get());
  return fds;
}

int Probes::timer_program_fd() const { return bpf_program__fd(skeleton_->progs.on_timer); }
int Probes::event_program_fd() const { return bpf_program__fd(skeleton_->progs.on_event); }

void Probes::SetWaitPeriods(int64_t period_ns, int64_t young_ns) {
  __atomic_store_n(&skeleton_->bss->settings.young_period_ns, young_ns, __ATOMIC_RELAXED);
  __atomic_store_n(&skeleton_->bss->settings.wait_period_ns, period_ns, __ATOMIC_RELAXED);
}

void Probes::SetEventPeriod(int64_t period_ns) {
  __atomic_store_n(&skeleton_->bss->settings.event_period_ns, period_ns, __ATOMIC_RELAXED);
}

absl::Status Probes::SetFaultHooks(bool attached) {
  faults_.clear();
  if (!attached) return absl::OkStatus();
  if (arch::kFaultTracepoints.empty()) {
    return absl::UnimplementedError("arm64 has no tracepoint for page faults");
  }
  for (const char* tracepoint : arch::kFaultTracepoints) {
    if (!faults_.emplace_back(
            bpf_program__attach_raw_tracepoint(skeleton_->progs.on_fault, tracepoint))) {
      return ErrnoError("cannot attach to page faults");
    }
  }
  return absl::OkStatus();
}

perfd_query_result Probes::FindPages(MemoryHandle memory, std::span<perfd_page_query> queries) {
  auto* shared = reinterpret_cast<perfd_page_query*>(page_queries_.get());
  while (!queries.empty()) {
    const auto some = queries.first(std::min<size_t>(queries.size(), PERFD_PAGE_QUERIES));
    std::ranges::copy(some, shared);
    const uint64_t arguments[] = {memory.mm, memory.start_stack, some.size()};
    bpf_test_run_opts run{.sz = sizeof(run), .ctx_in = arguments, .ctx_size_in = sizeof(arguments)};
    if (bpf_prog_test_run_opts(bpf_program__fd(skeleton_->progs.find_pages), &run) != 0) {
      return PERFD_PAGES_LOCKED;
    }
    if (run.retval != PERFD_PAGES_FOUND) return static_cast<perfd_query_result>(run.retval);
    std::copy_n(shared, some.size(), some.begin());
    queries = queries.subspan(some.size());
  }
  return PERFD_PAGES_FOUND;
}

absl::StatusOr<int64_t> Probes::Sweep(SweepKind kind, int64_t time_ns,
                                      const std::function<void()>& make_room) {
  perfd_settings& settings = skeleton_->bss->settings;
  settings.seeding = kind == SweepKind::kSeed;
  settings.last_sweep = kind == SweepKind::kLast;
  settings.part_time.look_ns = 0;
  if (kind == SweepKind::kBatch) __atomic_add_fetch(&settings.home_round, 1, __ATOMIC_RELAXED);
  if (kind != SweepKind::kSeed) walkers_->AwaitLoads();  // a wait's stack is copied only once
  PERFD_TRY(VisitThreads(time_ns, make_room));
  return settings.seeded;
}

absl::StatusOr<Look> Probes::TakeLook(int64_t weight_ns, const std::function<void()>& make_room) {
  perfd_settings& settings = skeleton_->bss->settings;
  settings.seeding = 0;
  settings.part_time.look_ns = std::max<int64_t>(weight_ns, 1);
  settings.part_time.copying_ns = settings.part_time.outpaced = 0;
  PERFD_TRY(VisitThreads(MonotonicNs(), make_room));
  return Look{static_cast<int64_t>(settings.part_time.copying_ns),
              settings.part_time.outpaced != 0};
}

absl::Status Probes::VisitThreads(int64_t time_ns, const std::function<void()>& make_room) {
  perfd_settings& settings = skeleton_->bss->settings;
  settings.sweep_ns = time_ns;
  settings.seeded = settings.locks_given_up = 0;
  if (settings.seeding == 0) {
    for (const auto& [runtime, link_fd] : walkers_->SweepLinks()) {
      settings.sweep_runtime = runtime;
      PERFD_TRY(Iterate(link_fd, make_room));
    }
  }
  return Iterate(bpf_link__fd(sweep_.get()), make_room);
}

absl::Status Probes::Iterate(int link_fd, const std::function<void()>& make_room) {
  const UniqueFd iterator(bpf_iter_create(link_fd));
  if (!iterator) return ErrnoError("cannot list the threads");
  ClockNs(CLOCK_THREAD_CPUTIME_ID);  // for compare_clocks, in bpf/catch_up.h
  // The iterator writes nothing here. EAGAIN is its request to visit a thread again.
  for (char byte = 0; TEMP_FAILURE_RETRY(read(iterator.get(), &byte, 1)) < 0; make_room()) {
    if (errno != EAGAIN) return ErrnoError("cannot list the threads");
    if (std::exchange(skeleton_->bss->settings.awaits_lock, 0) != 0) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  return absl::OkStatus();
}

std::shared_ptr<const DescriptorProbe> Probes::ShareDescriptorProbe() const {
  const auto copy = [](int fd) { return UniqueFd(fcntl(fd, F_DUPFD_CLOEXEC, 0)); };
  return std::make_shared<DescriptorProbe>(
      DescriptorProbe{copy(bpf_program__fd(skeleton_->progs.describe_asked_fd)),
                      copy(bpf_map__fd(skeleton_->maps.asked_fd))});
}

VerifierCounts Probes::verifier_counts() const {
  VerifierCounts counts = VerifierCountsOf(*skeleton_->obj);
  counts.merge(walkers_->verifier_counts());
  return counts;
}

bool Probes::sweep_sees_page_tables() const { return skeleton_->bss->direct_map != 0; }

Meters Probes::ReadMeters() const { return Meters::CopyOf(RowsOf<perfd_meter>(meters_)); }

CpuSet Probes::Homes() const {
  const uint32_t round = __atomic_load_n(&skeleton_->bss->settings.home_round, __ATOMIC_RELAXED);
  const std::span meters = RowsOf<perfd_meter>(meters_);
  CpuSet homes;
  for (size_t cpu = 0; cpu < meters.size(); ++cpu) {
    const uint32_t marked = __atomic_load_n(&meters[cpu].home_round, __ATOMIC_RELAXED);
    if (marked + PERFD_HOME_ROUNDS > round) homes.insert(static_cast<int>(cpu));
  }
  return homes;
}

void Probes::SetInterpreter(uint32_t program, const perfd_interpreter* interpreter) {
  const int map = bpf_map__fd(skeleton_->maps.interpreters);
  if (interpreter == nullptr) {
    bpf_map_delete_elem(map, &program);
  } else if (bpf_map_update_elem(map, &program, interpreter, BPF_ANY) != 0) {
    spdlog::warn("{}", Message(ErrnoError("cannot tell the probes of an interpreter")));
  }
}

void Probes::ResendCode() { __atomic_add_fetch(&skeleton_->bss->code_epoch, 1, __ATOMIC_RELAXED); }

absl::StatusOr<Uprobes> Probes::Attach(int32_t pid, int file_fd, bool marks,
                                       const Uprobes::Places& places) {
  return Uprobes::Attach(marks ? skeleton_->progs.on_mark : skeleton_->progs.on_function, pid,
                         file_fd, places);
}

std::span<const perfd_call_counter> Probes::CallCounters() const {
  return RowsOf<perfd_call_counter>(call_counters_);
}

perfd_span_totals Probes::SpanTotals() const { return skeleton_->bss->span_totals; }

std::string Probes::KernelSymbol(uint64_t address) {
  bpf_test_run_opts run{.sz = sizeof(run), .ctx_in = &address, .ctx_size_in = sizeof(address)};
  if (bpf_prog_test_run_opts(bpf_program__fd(skeleton_->progs.name_kernel_address), &run) != 0) {
    return "";
  }
  const std::string_view name = skeleton_->bss->kernel_symbol;
  return name.starts_with("0x") ? "" : std::string(name);  // the address itself must not leave
}

}  // namespace perfd
