#include "daemon/collect/kernel_stack.h"

#include "base/text.h"
#include "daemon/capture/arch.h"

namespace perfd {
namespace {

struct TraitPrefixes {
  KernelTrait trait;
  std::string_view prefixes;  // of names without their leading underscores
};
constexpr TraitPrefixes kTraitPrefixes[] = {
    {kTracing,
     "bpf_prog_ bpf_trace_ traceiter_ bpf_get_stack trace_call_bpf kprobe_ ftrace_ "
     "opt_pre_handler optimized_callback"},
    {kInterruptEntry, arch::kInterruptEntries},
    {kSoftInterrupt, "do_softirq handle_softirqs"},
    {kLoopback, "process_backlog"},
    {kTimerExpiry,
     "hrtimer_wakeup hrtimer_run_queues call_timer_fn process_timeout run_posix_cpu_timers"},
    {kIoCompletion,
     "bio_endio blk_update_request blk_mq_end_request blk_mq_complete_ blk_complete_reqs "
     "blk_done_softirq folio_end_ end_page_writeback end_buffer_ iomap_dio_complete ext4_end_io "
     "kjournald2 jbd2_journal_commit xlog_ioend_work xfs_end_io btrfs_work_helper wb_workfn"},
    {kPacketArrival, "net_rx_action napi_poll"},
    {kPageFault, arch::kPageFaultEntries},
    {kPageFault, "handle_mm_fault"},
    {kReclaim,
     "try_to_free_ shrink_node reclaim_throttle mem_cgroup_handle_over_high alloc_pages_slowpath "
     "try_to_compact_pages"},
    {kStopping, "do_signal_stop ptrace_stop do_freezer_trap refrigerator"},
    {kFileSystemWait,
     "io_schedule jbd2_log_wait_commit wait_transaction_locked balance_dirty_pages xlog_wait "
     "wb_wait_for_completion submit_bio_wait"},
    {kKernelLock, "mutex_lock rwsem_down_ down_read down_write rt_mutex_slowlock"},
    {kFutexWait, "futex_wait futex_do_wait futex_lock_pi"},
    {kTimedSleep, "do_nanosleep hrtimer_nanosleep"},
    {kPolling, "do_sys_poll do_select ep_poll"},
    {kPipeWait, "fifo_open wait_for_partner pipe_read pipe_write anon_pipe_"},
    {kTrap, arch::kTrapEntries},
    {kTrap, "uprobe_ arch_uprobe_"},
};

KernelFunction ParseSymbol(std::string_view symbol) {
  const size_t space = symbol.find(' ');
  // A suffix such as ".isra.0" or ".cold" marks the compiler's variant of the same function.
  const std::string_view name = symbol.substr(0, std::min(space, symbol.find('.')));
  return {std::string(name),
          std::string(space == std::string_view::npos ? "[kernel]" : symbol.substr(space + 1)),
          TraitsOf(name)};
}

}  // namespace

uint32_t TraitsOf(std::string_view function) {
  function.remove_prefix(std::min(function.find_first_not_of('_'), function.size()));
  uint32_t traits = 0;
  for (const auto& [trait, prefixes] : kTraitPrefixes) {
    for (const std::string_view prefix : Split(prefixes, ' ')) {
      if (function.starts_with(prefix)) traits |= trait;
    }
  }
  return traits;
}

const KernelStack& KernelNamer::Name(std::span<const uint64_t> addresses, bool interrupted) {
  stack_.functions.clear();
  stack_.traits = 0;
  for (const uint64_t& returned_to : addresses) {
    const uint64_t address = returned_to - (&returned_to == addresses.data() ? 0 : 1);
    const auto [it, added] = functions_.try_emplace(address);
    if (added) it->second = ParseSymbol(symbol_at_(address));
    const KernelFunction& function = it->second;
    const bool ours = (function.traits & kTracing) != 0 || function.name.empty();
    if (ours && !interrupted && stack_.functions.empty()) continue;
    stack_.functions.push_back(&function);
    stack_.traits |= function.traits;
  }
  return stack_;
}

}  // namespace perfd
