// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// How records reach the daemon. A ring has one lock, so a large machine has a ring for each group
// of CPUs. Each record then ends in the time just before it took its place, by which the daemon
// puts them back in order.
#pragma once

#include "bpf/state.h"

// The daemon sizes these. It fills in `rings`, with `ring` as the first, only if there are several.
struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
  __uint(max_entries, 1);
  __type(key, __u32);
  __array(
      values, struct {
        __uint(type, BPF_MAP_TYPE_RINGBUF);
        __uint(max_entries, 4096);
      });
} rings SEC(".maps");

// Null only if the daemon has yet to make it.
static __always_inline void* this_ring(void) {
  if (config.rings == 1) return &ring;
  __u32 group = bpf_get_smp_processor_id() / config.cpus_per_ring % (__u32)config.rings;
  return bpf_map_lookup_elem(&rings, &group);
}

// It is not static, so that the verifier goes through it only once.
__noinline __u64 ring_used(void) {
  void* own = this_ring();
  return own ? bpf_ringbuf_query(own, BPF_RB_AVAIL_DATA) : config.ring_bytes;
}

// The daemon looks at the ring on its own schedule, and is otherwise woken only as each eighth of
// it fills. The first alone is not enough: two CPUs can pass a mark together, and neither know.
static __always_inline __u64 wakeup_flag(__u64 used, __u64 added) {
  __u64 eighth = config.ring_bytes / 8;
  return (used + added + 24) / eighth != used / eighth ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline void count_lost_record(void) {
  struct perfd_meter* meter = this_meter();
  if (meter) meter->lost_records++;
}

// If it is true, the caller fills in `bytes` and then submits or discards `out`.
static __always_inline bool reserve(void* own, __u32 bytes, struct bpf_dynptr* out) {
  __u64 stamp_ns = config.rings > 1 ? bpf_ktime_get_ns() : 0;
  __u32 stamp_bytes = config.rings > 1 ? sizeof(stamp_ns) : 0;
  if (bpf_ringbuf_reserve_dynptr(own, bytes + stamp_bytes, 0, out) != 0) {
    bpf_ringbuf_discard_dynptr(out, BPF_RB_NO_WAKEUP);
    return false;
  }
  if (stamp_bytes) bpf_dynptr_write(out, bytes, &stamp_ns, sizeof(stamp_ns), 0);
  return true;
}

static __always_inline void send(void* record, __u32 bytes) {
  __u64 flag = wakeup_flag(ring_used(), bytes);
  void* own = this_ring();
  struct bpf_dynptr out;
  if (!own || !reserve(own, bytes, &out)) return count_lost_record();
  bpf_dynptr_write(&out, 0, record, bytes, 0);
  bpf_ringbuf_submit_dynptr(&out, flag);
}

static __always_inline void wake_daemon(void) {
  void* own = this_ring();
  void* nothing = own ? bpf_ringbuf_reserve(own, sizeof(__u64), 0) : NULL;
  if (nothing) bpf_ringbuf_discard(nothing, BPF_RB_FORCE_WAKEUP);
}
