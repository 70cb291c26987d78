// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// How a walker reads an interpreter's objects and reports its frames.
#pragma once

#include "bpf/stack.h"

#define LOWEST_POINTER 0x10000

static __always_inline bool read_object(struct user_walk* walk, __u8* to, __u64 bytes, __u64 from) {
  return bytes <= OBJECT_BYTES && read_user(to, bytes, from, walk->other) == 0;
}

// 0 if it cannot be read.
static __always_inline __u64 read_word(struct user_walk* walk, __u64 from) {
  __u64* word = &walk->scratch->found_address;
  read_user(word, sizeof(*word), from, walk->other);
  return *word;
}

static __always_inline void add_frame(struct scratch* scratch, __u32 kind, __u64 value,
                                      __s32 position) {
  __u64 count = scratch->record.script.frames;
  if (count >= PERFD_SCRIPT_FRAMES) return;
  scratch->script.frames[count] = (struct perfd_script_frame){value, position, kind};
  scratch->record.script.frames = count + 1;
}

// The digest must change when the code's memory is freed and used for other code. If the result
// is true, the daemon has not been sent this code, and the caller must describe it in script.code.
static __always_inline bool add_code_frame(struct scratch* scratch, __u64 digest, __s32 position) {
  __u64 key = mix(digest, scratch->script.salt) | 1ULL << 63;
  add_frame(scratch, PERFD_FRAME_CODE, key, position);
  __u64* sent = sent_slot(key);
  if (!sent || *sent == key) return false;
  scratch->script.code = (struct perfd_code){.key = key};
  return true;
}
