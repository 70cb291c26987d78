// Which field of a row goes in which column of stream.proto. Both directions read this one list:
// `column` is called with each column and the member that it holds.
#pragma once

#include "proto/model.h"
#include "proto/stream.pb.h"

namespace perfd {

// A sample as the stream predicts it: see Samples in stream.proto.
struct PackedSample {
  ThreadId thread{};
  uint64_t site = 0;
  uint64_t gap_ns = 0;
  int64_t weight_ns = 0;
};

// Small numbers of either sign become small unsigned ones.
constexpr uint64_t ZigZag(int64_t value) {
  return static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63);
}
constexpr uint64_t UnZigZag(uint64_t coded) { return coded >> 1 ^ -(coded & 1); }

// Times, weights and counters are below this (the year 2116), so that two can be added.
inline constexpr int kQuantityBits = 62;
inline constexpr uint64_t kQuantityLimit = uint64_t{1} << kQuantityBits;

// A total in fields that fit a column: see Totals in stream.proto.
struct PackedTotal {
  ThreadId thread{};
  SiteId site{};
  int64_t weight_ns = 0;
  uint32_t weight_high_ns = 0;
  int64_t samples = 0;
  int64_t longest_ns = 0;
  int64_t deviation_ns = 0;
  int64_t root_squares_ns = 0;
};

void Columns(pb::Modules& m, auto column) {
  column(m.mutable_path(), &Module::path);
  column(m.mutable_build_id(), &Module::build_id);
  column(m.mutable_naming(), &Module::naming);
  column(m.mutable_advice(), &Module::advice);
}

void Columns(pb::Frames& m, auto column) {
  column(m.mutable_function(), &Frame::function);
  column(m.mutable_file(), &Frame::file);
  column(m.mutable_line(), &Frame::line);
  column(m.mutable_module(), &Frame::module);
  column(m.mutable_offset(), &Frame::offset);
  column(m.mutable_entry(), &Frame::entry);
  column(m.mutable_kind(), &Frame::kind);
  column(m.mutable_role(), &Frame::role);
  column(m.mutable_inlined(), &Frame::inlined);
  column(m.mutable_awaits_name(), &Frame::awaits_name);
}

void Columns(pb::Stacks& m, auto column) {
  column(m.mutable_callers(), &Stack::callers);
  column(m.mutable_frame(), &Stack::frame);
}

void Columns(pb::Processes& m, auto column) {
  column(m.mutable_host(), &Process::host);
  column(m.mutable_pid(), &Process::pid);
  column(m.mutable_parent_pid(), &Process::parent_pid);
  column(m.mutable_start_ns(), &Process::start_ns);
  column(m.mutable_name(), &Process::name);
  column(m.mutable_executable(), &Process::executable);
  column(m.mutable_cgroup(), &Process::cgroup);
  column(m.mutable_unit(), &Process::unit);
  column(m.mutable_container(), &Process::container);
  column(m.mutable_command(), &Process::command);
}

void Columns(pb::Labels& m, auto column) {
  column(m.mutable_key(), &Label::first);
  column(m.mutable_value(), &Label::second);
}

void Columns(pb::Threads& m, auto column) {
  column(m.mutable_process(), &Thread::process);
  column(m.mutable_tid(), &Thread::tid);
  column(m.mutable_name(), &Thread::name);
  column(m.mutable_task(), &Thread::task);
}

void Columns(pb::Sites& m, auto column) {
  column(m.mutable_stack(), &Site::stack);
  column(m.mutable_detail(), &Site::detail);
  column(m.mutable_waker_thread(), &Site::waker_thread);
  column(m.mutable_waker_stack(), &Site::waker_stack);
  column(m.mutable_state(), &Site::state);
  column(m.mutable_reason(), &Site::reason);
  column(m.mutable_cut(), &Site::cut);
  column(m.mutable_waker(), &Site::waker);
  column(m.mutable_waker_cut(), &Site::waker_cut);
  column(m.mutable_exact(), &Site::exact);
  column(m.mutable_unfinished(), &Site::unfinished);
  column(m.mutable_waits_for(), &Site::waits_for);
  column(m.mutable_wait_kind(), &Site::wait_kind);
  column(m.mutable_variable(), &Site::variable);
  column(m.mutable_owner(), &Site::owner);
  column(m.mutable_counterpart(), &Site::counterpart);
}

void Columns(pb::Samples& m, auto column) {
  column(m.mutable_thread(), &PackedSample::thread);
  column(m.mutable_site(), &PackedSample::site);
  column(m.mutable_gap_ns(), &PackedSample::gap_ns);
  column(m.mutable_weight_ns(), &PackedSample::weight_ns);
}

void Columns(pb::Ledgers& m, auto column) {
  column(m.mutable_thread(), &Ledger::thread);
  column(m.mutable_running_ns(), &Ledger::running_ns);
  column(m.mutable_runnable_ns(), &Ledger::runnable_ns);
  column(m.mutable_blocked_ns(), &Ledger::blocked_ns);
  column(m.mutable_lost_ns(), &Ledger::lost_ns);
  column(m.mutable_kernel_cpu_ns(), &Ledger::kernel_cpu_ns);
  column(m.mutable_voluntary_switches(), &Ledger::voluntary_switches);
  column(m.mutable_involuntary_switches(), &Ledger::involuntary_switches);
  column(m.mutable_minor_faults(), &Ledger::minor_faults);
  column(m.mutable_major_faults(), &Ledger::major_faults);
  column(m.mutable_read_bytes(), &Ledger::read_bytes);
  column(m.mutable_written_bytes(), &Ledger::written_bytes);
}

void Columns(pb::MemoryReadings& m, auto column) {
  column(m.mutable_process(), &MemoryReading::process);
  column(m.mutable_time_ns(), &MemoryReading::time_ns);
  column(m.mutable_rss_bytes(), &MemoryReading::rss_bytes);
  column(m.mutable_file_bytes(), &MemoryReading::file_bytes);
  column(m.mutable_earlier_bytes(), &MemoryReading::earlier_bytes);
  column(m.mutable_inherited_bytes(), &MemoryReading::inherited_bytes);
  column(m.mutable_sampled_bytes(), &MemoryReading::sampled_bytes);
  column(m.mutable_restarts(), &MemoryReading::restarts);
  column(m.mutable_rough(), &MemoryReading::rough);
  column(m.mutable_oom_killed(), &MemoryReading::oom_killed);
}

void Columns(pb::Holdings& m, auto column) {
  column(m.mutable_thread(), &Holding::thread);
  column(m.mutable_site(), &Holding::site);
  column(m.mutable_time_ns(), &Holding::time_ns);
  column(m.mutable_added_bytes(), &Holding::added_bytes);
  column(m.mutable_removed_bytes(), &Holding::removed_bytes);
  column(m.mutable_touched_bytes(), &Holding::touched_bytes);
}

void Columns(pb::Spans& m, auto column) {
  column(m.mutable_name(), &Span::name);
  column(m.mutable_id(), &Span::id);
  column(m.mutable_thread(), &Span::thread);
  column(m.mutable_end_thread(), &Span::end_thread);
  column(m.mutable_begin_ns(), &Span::begin_ns);
  column(m.mutable_end_ns(), &Span::end_ns);
  column(m.mutable_whole_process_tree(), &Span::whole_process_tree);
}

void Columns(pb::CallCounts& m, auto column) {
  column(m.mutable_function(), &CallCount::function);
  column(m.mutable_caller(), &CallCount::caller);
  column(m.mutable_count(), &CallCount::count);
}

void Columns(pb::JitAddresses& m, auto column) {
  column(m.mutable_process(), &JitAddress::process);
  column(m.mutable_address(), &JitAddress::address);
}

void Columns(pb::Tasks& m, auto column) {
  column(m.mutable_id(), &Task::id);
  column(m.mutable_parent(), &Task::parent);
  column(m.mutable_created_at(), &Task::created_at);
  column(m.mutable_function(), &Task::function);
  column(m.mutable_crowd(), &Task::crowd);
}

void Columns(pb::EventTypes& m, auto column) {
  column(m.mutable_name(), &EventType::name);
  column(m.mutable_unit(), &EventType::unit);
}

void Columns(pb::Totals& m, auto column) {
  column(m.mutable_thread(), &PackedTotal::thread);
  column(m.mutable_site(), &PackedTotal::site);
  column(m.mutable_weight_ns(), &PackedTotal::weight_ns);
  column(m.mutable_weight_high_ns(), &PackedTotal::weight_high_ns);
  column(m.mutable_samples(), &PackedTotal::samples);
  column(m.mutable_longest_ns(), &PackedTotal::longest_ns);
  column(m.mutable_deviation_ns(), &PackedTotal::deviation_ns);
  column(m.mutable_root_squares_ns(), &PackedTotal::root_squares_ns);
}

void Columns(pb::LateNames& m, auto column) {
  column(m.mutable_address(), &LateName::address);
  column(m.mutable_frame(), &LateName::frame);
}

void Columns(pb::Wakeups& m, auto column) {
  column(m.mutable_time_ns(), &Wakeup::time_ns);
  column(m.mutable_woken(), &Wakeup::woken);
  column(m.mutable_waker_thread(), &Wakeup::waker_thread);
  column(m.mutable_waker(), &Wakeup::waker);
  column(m.mutable_birth(), &Wakeup::birth);
  column(m.mutable_blocked_ns(), &Wakeup::blocked_ns);
  column(m.mutable_runnable_ns(), &Wakeup::runnable_ns);
  column(m.mutable_cpu(), &Wakeup::cpu);
}

void Columns(pb::Events& m, auto column) {
  column(m.mutable_type(), &EventSample::type);
  column(m.mutable_thread(), &EventSample::thread);
  column(m.mutable_site(), &EventSample::site);
  column(m.mutable_time_ns(), &EventSample::time_ns);
  column(m.mutable_amount(), &EventSample::amount);
  column(m.mutable_object(), &EventSample::object);
}

// Whether a column holds differences.
template <class Column>
inline constexpr bool kDifferences = std::is_signed_v<typename Column::value_type>;

}  // namespace perfd
