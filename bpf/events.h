// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Samples by events other than time. docs/events.md explains the method.
#pragma once

#include "bpf/sample.h"
#include "bpf/spans.h"

// A block is never more than this part of what has been seen, which bounds the error of a count.
#define LEAST_BLOCKS 128
#define SCALE_ONE 1024

struct event_context {
  struct user_registers interrupted;
  __u64 period;
};

// Of one event on one CPU.
struct event_progress {
  __u64 counter;  // at the latest overflow
  // Occurrences come in blocks, and a random one of each is sampled.
  __u64 seen;
  __u64 block_began_ns;
  __u32 block;
  __u32 left;
  __u32 drawn;  // the value of `left` to sample at
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, PERFD_EVENTS);
  __type(key, __u32);
  __type(value, struct event_progress);
} event_progress SEC(".maps");

static __always_inline void begin_block(struct event_progress* progress) {
  __u64 now = bpf_ktime_get_ns();
  __u64 took_ns = now - progress->block_began_ns;
  __u64 block = progress->block * settings.event_period_ns / max(took_ns, 1);
  block = min(block, 2 * (__u64)progress->block);
  block = min(block, progress->seen / LEAST_BLOCKS);
  progress->block = progress->left = max(block, 1);
  progress->drawn = bpf_get_prandom_u32() % progress->block;
  progress->block_began_ns = now;
}

// What this occurrence stands for: usually nothing.
static __always_inline __u64 draw_occurrence(struct event_progress* progress) {
  if (!progress->left) begin_block(progress);
  progress->seen++;
  return --progress->left == progress->drawn ? progress->block : 0;
}

// All that was counted since the probe last ran, so that an overflow which the kernel dropped loses
// no count. It is scaled up for the time in which other events had the counter.
static __always_inline __u64 read_overflow(struct event_context* ctx,
                                           struct event_progress* progress,
                                           struct perfd_meter* meter) {
  struct bpf_perf_event_value value;
  if (bpf_perf_prog_read_value((void*)ctx, &value, sizeof(value)) || !value.running) return 0;
  __u64 counted = value.counter - progress->counter;
  progress->counter = value.counter;
  __u64 period = ctx->period;
  if (period && counted / period > 1) meter->dropped_events += counted / period - 1;
  return counted * (value.enabled * SCALE_ONE / value.running) / SCALE_ONE;
}

SEC("perf_event")
int on_event(struct event_context* ctx) {
  __u64 cookie = bpf_get_attach_cookie(ctx);
  __u32 number = cookie % PERFD_EVENTS;
  struct event_progress* progress = bpf_map_lookup_elem(&event_progress, &number);
  struct perfd_meter* meter = this_meter();
  if (!progress || !meter) return 0;
  bool each = cookie & PERFD_EACH_OCCURRENCE;
  __u64 amount = each ? 0 : read_overflow(ctx, progress, meter);
  meter->occurrences += each;
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = live_thread(task);
  if (!thread) return 0;
  if (each) amount = draw_occurrence(progress);
  if (!amount) return 0;

  __u64 now = bpf_ktime_get_ns();
  struct scratch* scratch = new_record(PERFD_RUNNING, now);
  if (!scratch) return 0;
  scratch->record.header.type = PERFD_EVENT;
  scratch->record.event = (struct perfd_event){number, amount};
  if (outside_spans(task, now)) return send_unsampled(scratch, task, thread);
  if (!in_user_mode(&ctx->interrupted)) {
    note_kernel_stack(scratch, bpf_get_stack(ctx, scratch->kernel, sizeof(scratch->kernel), 0));
  }
  describe_thread(scratch, task, thread, NULL, config.max_stack_bytes);
  walk_and_send(ctx, PERFD_RUNNING, &timer_walkers);
  return 0;
}
