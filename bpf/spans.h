// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Operations and call counts, from uprobes. The target's stack is never changed, so a call is known
// by where its return address lies.
#pragma once

#include "bpf/scratch.h"
#include "bpf/span_records.h"

struct perfd_span_totals span_totals = {};

// The outermost call of a span function.
struct open_call {
  __u64 sp;  // at its entry; 0 if there is none
  __u64 return_address;
  __u64 begin_ns;
};

struct open_calls {
  struct open_call of[PERFD_SPAN_FUNCTIONS];
  __u32 count;
  __u64 ended_ns;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct open_calls);
} calls SEC(".maps");

struct mark_key {
  __u64 pid;
  __u64 id;
  char name[PERFD_SPAN_NAME_BYTES];
};

struct open_mark {
  __u64 begin_ns;
  __u64 tid;
  char thread_name[16];
};

struct caller_key {
  __u64 return_address;
  __u32 function, pid, program, unused;
};

// The daemon enlarges these three if it needs them.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 1);
  __type(key, struct mark_key);
  __type(value, struct open_mark);
} marks SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, struct caller_key);
  __type(value, __u32);
} callers SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct perfd_call_counter);
} call_counters SEC(".maps");

// Whether the task's time since `since_ns` is to go without a stack. A marked operation may end on
// any thread, so it counts for all.
static __always_inline bool outside_spans(struct task_struct* task, __u64 since_ns) {
  if (!config.only_in_spans) return false;
  if (span_totals.open_marks > 0 || span_totals.mark_ended_ns > since_ns) return false;
  struct open_calls* open = bpf_task_storage_get(&calls, task, NULL, 0);
  return !open || (!open->count && open->ended_ns <= since_ns);
}

// The sample keeps its weight, so that those inside operations are not stretched over its time.
static __always_inline int send_unsampled(struct scratch* scratch, struct task_struct* task,
                                          const struct thread* thread) {
  scratch->record.header.flags |= PERFD_OUTSIDE_SPANS;
  scratch->record.kernel_bytes = 0;
  fill_header(&scratch->record.header, task, thread);
  if (ring_used() < config.ring_bytes / 4 * 3) send(&scratch->record, sizeof(scratch->record));
  return 0;
}

// `span` has all but the identity in its header. A flood of them leaves room for the ledgers.
static __always_inline void send_span(struct perfd_span* span, struct task_struct* task,
                                      const struct thread* thread) {
  span->header.type = PERFD_SPAN;
  fill_header(&span->header, task, thread);
  struct perfd_meter* meter = this_meter();
  if (ring_used() < config.ring_bytes / 4 * 3) {
    send(span, sizeof(*span));
  } else if (meter) {
    meter->lost_records++;
  }
}

// One thread at one probed instruction.
struct hit {
  struct open_calls* open;
  __u64 cookie;
  __u64 sp;
  __u64 return_address;  // if this is a function's entry
  __u64 now;
};

static __always_inline void close_call(struct open_call* call, const struct hit* hit) {
  call->sp = 0;
  hit->open->count--;
  hit->open->ended_ns = hit->now;
}

static __noinline void end_call(struct open_call* call, __u32 function, const struct hit* hit) {
  close_call(call, hit);
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = live_thread(task);
  struct perfd_span span = {{.time_ns = hit->now}, call->begin_ns, .function = function};
  if (thread) send_span(&span, task, thread);
}

// Whether an open call's frame has gone without our seeing it go.
static __always_inline bool abandoned(const struct open_call* call, const struct hit* hit,
                                      bool entering) {
  if (hit->sp > call->sp) return true;
  if (!entering) return false;
  if (hit->sp == call->sp && !(hit->cookie & PERFD_LOOPS)) return true;
  return !may_still_return(call->sp, call->return_address);  // or else this is recursion
}

static long follow_function(__u32 function, struct hit* hit) {
  __u64 index = function;
  barrier_var(index);
  if (index >= PERFD_SPAN_FUNCTIONS) return 1;
  struct open_call* call = &hit->open->of[index];
  bool entering = hit->cookie & (PERFD_ENTERS << index);
  if (call->sp) {
    if ((hit->cookie & PERFD_CATCHES && hit->sp >= call->sp) ||
        (hit->cookie & PERFD_RETURNED_TO && hit->sp == stack_pointer_after_return(call->sp))) {
      end_call(call, index, hit);
    } else if (abandoned(call, hit, entering)) {
      close_call(call, hit);
      __sync_fetch_and_add(&span_totals.abandoned, 1);
    }
  }
  if (entering && !call->sp) {
    *call = (struct open_call){hit->sp, hit->return_address, hit->now};
    hit->open->count++;
  }
  if (hit->sp != call->sp || !(hit->cookie & (PERFD_RETURNS | PERFD_JUMPS_AWAY))) return 0;
  if (!(hit->cookie & PERFD_RETURNS)) {
    if (has_breakpoint(call->return_address)) return 0;  // PERFD_RETURNED_TO is there
    __sync_fetch_and_add(&span_totals.cut_short, 1);
  }
  end_call(call, index, hit);
  return 0;
}

static __noinline void count_call(struct task_struct* task, const struct thread* thread,
                                  __u32 function, __u64 return_address) {
  struct caller_key key = {return_address, function, thread->pid, thread->program};
  __u32* known = bpf_map_lookup_elem(&callers, &key);
  __u32 index = known ? *known : function;
  if (!known && span_totals.counters_taken < PERFD_CALL_COUNTERS - PERFD_COUNTED_FUNCTIONS) {
    index = PERFD_COUNTED_FUNCTIONS + __sync_fetch_and_add(&span_totals.counters_taken, 1);
    if (index >= PERFD_CALL_COUNTERS) index = function;
    struct perfd_caller caller = {
        {.type = PERFD_CALLER, .time_ns = bpf_ktime_get_ns()}, key.return_address, index};
    fill_header(&caller.header, task, thread);
    if (index != function) send(&caller, sizeof(caller));
    bpf_map_update_elem(&callers, &key, &index, BPF_ANY);
  }
  struct perfd_call_counter* counter = bpf_map_lookup_elem(&call_counters, &index);
  if (!counter) return;
  counter->function = function;
  __sync_fetch_and_add(&counter->count, 1);
}

SEC("uprobe")
int on_function(struct user_registers* user) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = live_thread(task);
  if (!thread) return 0;
  __u64 cookie = bpf_get_attach_cookie(user);
  __u64 caller = RETURN_ADDRESS(user);
  if (cookie & PERFD_COUNTS) count_call(task, thread, cookie >> PERFD_COUNTED_SHIFT, caller);
  if (!(cookie & (PERFD_COUNTS - 1))) return 0;
  struct open_calls* open =
      bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!open) return 0;
  struct hit hit = {open, cookie, STACK_POINTER(user), caller, bpf_ktime_get_ns()};
  bpf_loop(PERFD_SPAN_FUNCTIONS, follow_function, &hit, 0);
  return 0;
}

// Nothing else may ever have read the name, so its pages may need faulting in.
static __always_inline void read_mark_name(char* name, __u64 address) {
  if (bpf_probe_read_user_str(name, PERFD_SPAN_NAME_BYTES, (void*)address) > 0) return;
  char byte;
  bpf_copy_from_user(&byte, 1, (void*)address);
  bpf_copy_from_user(&byte, 1, (void*)address + PERFD_SPAN_NAME_BYTES - 1);
  bpf_probe_read_user_str(name, PERFD_SPAN_NAME_BYTES, (void*)address);
}

static __always_inline void begin_mark(const struct mark_key* key, const struct thread* thread) {
  struct open_mark mark = {bpf_ktime_get_ns(), thread->tid};
  bpf_get_current_comm(mark.thread_name, sizeof(mark.thread_name));
  if (bpf_map_update_elem(&marks, key, &mark, BPF_NOEXIST) == 0) {
    __sync_fetch_and_add(&span_totals.open_marks, 1);
  } else {
    bpf_map_update_elem(&marks, key, &mark, BPF_ANY);
    __sync_fetch_and_add(&span_totals.abandoned, 1);
  }
}

static __always_inline void end_mark(const struct mark_key* key, struct task_struct* task,
                                     const struct thread* thread) {
  struct open_mark* mark = bpf_map_lookup_elem(&marks, key);
  if (!mark) return;  // it began before the capture
  struct perfd_span span = {
      {.time_ns = bpf_ktime_get_ns()}, mark->begin_ns, key->id, PERFD_SPAN_FUNCTIONS, mark->tid};
  __builtin_memcpy(span.begin_thread_name, mark->thread_name, sizeof(mark->thread_name));
  __builtin_memcpy(span.name, key->name, sizeof(span.name));
  if (bpf_map_delete_elem(&marks, key) != 0) return;
  span_totals.mark_ended_ns = span.header.time_ns;
  __sync_fetch_and_add(&span_totals.open_marks, -1);
  send_span(&span, task, thread);
}

// <perfd/span.h> passes the name and the id as a function's arguments.
SEC("uprobe.s")
int on_mark(struct user_registers* user) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = live_thread(task);
  if (!thread) return 0;
  struct mark_key key = {thread->pid, SECOND_ARGUMENT(user)};
  read_mark_name(key.name, FIRST_ARGUMENT(user));
  if (bpf_get_attach_cookie(user) & PERFD_BEGINS_MARK) {
    begin_mark(&key, thread);
  } else {
    end_mark(&key, task, thread);
  }
  return 0;
}
