// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the walkers of all interpreters share. A walk keeps its state in a map, where the verifier
// does not track it, so that a step is verified once however often it runs.
#pragma once

#include "bpf/script_records.h"
#include "bpf/state.h"

#define OBJECT_BYTES 256
#define SENT_KEYS 16384
#define THREAD_WORDS 64
#define WALK_STATE_WORDS 16

struct script_walk {
  struct perfd_interpreter interpreter;
  __u64 salt;  // makes keys differ between processes
  __u64 thread_pointer, thread_descriptor;
  __u64 done;
  __u64 state[WALK_STATE_WORDS];  // the runtime's own struct
  struct perfd_code code;         // to be sent after this step, unless its key is 0
  __u64 thread_words[THREAD_WORDS];
  __u8 object[OBJECT_BYTES + 8], other_object[OBJECT_BYTES + 8];
  struct perfd_script_frame frames[PERFD_SCRIPT_FRAMES];
};

// By perfd_header.program.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, PERFD_INTERPRETERS);
  __type(key, __u32);
  __type(value, struct perfd_interpreter);
} interpreters SEC(".maps");

// What the daemon has been sent. A key displaces another, which is then sent again.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, SENT_KEYS);
  __type(key, __u32);
  __type(value, __u64);
} sent_keys SEC(".maps");

// Part of every key. The daemon counts it up when it forgets what it was sent.
volatile __u32 code_epoch = 0;

static __always_inline __u64 mix(__u64 digest, __u64 value) {
  digest = (digest ^ value) * 0x9e3779b97f4a7c15;
  return digest ^ (digest >> 29);
}

static __always_inline __u64* sent_slot(__u64 key) {
  __u32 index = key % SENT_KEYS;
  return bpf_map_lookup_elem(&sent_keys, &index);
}

// A field of an object that read_object has copied.
#define FIELD(type, object, offset) (*(type*)&(object)[(offset) & (OBJECT_BYTES - sizeof(type))])
