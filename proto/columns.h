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

using Label = std::pair<StringId, StringId>;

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
}

void Columns(pb::Labels& m, auto column) {
  column(m.mutable_key(), &Label::first);
  column(m.mutable_value(), &Label::second);
}

void Columns(pb::Threads& m, auto column) {
  column(m.mutable_process(), &Thread::process);
  column(m.mutable_tid(), &Thread::tid);
  column(m.mutable_name(), &Thread::name);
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

// Whether a column holds differences.
template <class Column>
inline constexpr bool kDifferences = std::is_signed_v<typename Column::value_type>;

}  // namespace perfd
