// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Walks a Ruby thread's control frames, which are an array at the end of its own stack of values.
// YJIT keeps them too.
#pragma once

#include "bpf/runtimes/ruby_layout.h"
#include "bpf/walker.h"

#define RUBY_FRAME_TYPE_MASK 0x7fff0001
#define RUBY_C_METHOD_FRAME 0x55550001
#define RUBY_FRAME_WITHOUT_CODE 0x80
#define RUBY_STATUS_MASK 3
#define RUBY_RUNNABLE 0
#define RUBY_STOPPED_FOREVER 2

struct ruby_walk {
  __u64 frame, end;
};

WALKER_STATE(ruby)

// The state is an execution context, whose thread points back at it, and whose frame is in its
// stack.
static __always_inline bool is_ruby_thread(struct user_walk* walk, __u64 context) {
  __u64 thread = read_word(walk, context + PERFD_RUBY_CONTEXT_THREAD);
  if (!thread || read_word(walk, thread + ruby_layout(walk)->thread_context) != context)
    return false;
  __u64 words = read_word(walk, context + PERFD_RUBY_CONTEXT_STACK_WORDS);
  __u64 height = read_word(walk, context + PERFD_RUBY_CONTEXT_FRAME) -
                 read_word(walk, context + PERFD_RUBY_CONTEXT_STACK);
  return words == (__u32)words && height - 1 < 8 * words;
}

// A thread waits for the GVL on a condition of its own or of its ractor's. It sleeps on those too,
// but then it has said how to wake it.
static __always_inline void find_gvl_holder(struct user_walk* walk, __u64 context, __u64 thread) {
  const struct perfd_ruby_layout* layout = ruby_layout(walk);
  __u64 futex = FIRST_ARGUMENT(&walk->scratch->user);
  __u64 ractor = read_word(walk, thread + PERFD_RUBY_THREAD_RACTOR);
  __u64 native = layout->thread_native ? read_word(walk, thread + layout->thread_native) : thread;
  if (futex - native >= 256 && futex - ractor >= layout->ractor_running) return;
  __u64 status = read_word(walk, thread + layout->thread_status) & RUBY_STATUS_MASK;
  if (status == RUBY_STOPPED_FOREVER || read_word(walk, thread + layout->thread_unblock) ||
      read_word(walk, thread + layout->thread_mutex)) {
    return;
  }
  walk->scratch->record.script.gil_holder =
      read_word(walk, ractor + layout->ractor_running) ?: context;
  if (status == RUBY_RUNNABLE && !read_word(walk, thread + layout->thread_region)) {
    add_frame(walk->scratch, PERFD_FRAME_OPCODE, 0, PERFD_RUBY_MADE_RUNNABLE);
  }
}

static __always_inline void start_ruby(struct user_walk* walk) {
  struct perfd_stack* record = &walk->scratch->record;
  __u8* context = walk->scratch->script.object;
  read_object(walk, context, PERFD_RUBY_CONTEXT_THREAD + 8, record->script.thread_state);
  ruby_walk(walk)->frame = FIELD(__u64, context, PERFD_RUBY_CONTEXT_FRAME);
  ruby_walk(walk)->end = FIELD(__u64, context, PERFD_RUBY_CONTEXT_STACK) +
                         8 * FIELD(__u64, context, PERFD_RUBY_CONTEXT_STACK_WORDS);
  if (record->system_call != SYS_FUTEX) return;
  find_gvl_holder(walk, record->script.thread_state,
                  FIELD(__u64, context, PERFD_RUBY_CONTEXT_THREAD));
}

// Leaves the string's first words in `object`.
static __noinline void locate_ruby_string(struct user_walk* walk, __u64 string,
                                          struct perfd_part* part) {
  __u8* object = walk->scratch->script.object;
  __u64 embedded = ruby_layout(walk)->embedded_text;
  read_object(walk, object, PERFD_RUBY_STRING_TEXT + 16, string);
  __u64 flags = FIELD(__u64, object, 0);
  *part = (struct perfd_part){string + embedded, FIELD(__u64, object, PERFD_RUBY_LENGTH), 1};
  if (flags & PERFD_RUBY_LAYOUT_FLAG) {
    part->address = FIELD(__u64, object, PERFD_RUBY_STRING_TEXT);
  } else if (embedded != PERFD_RUBY_STRING_TEXT) {
    part->bytes = flags >> 14 & 31;
  }
  if ((flags & PERFD_RUBY_TYPE_MASK) != PERFD_RUBY_STRING) part->bytes = 0;
}

// It is a string, or a pair: as it was given, and the real one, which may be nil.
static __noinline void locate_ruby_path(struct user_walk* walk, __u64 path,
                                        struct perfd_part* part) {
  __u64 flags = read_word(walk, path);
  if ((flags & PERFD_RUBY_TYPE_MASK) == PERFD_RUBY_ARRAY) {
    __u64 items = flags & PERFD_RUBY_LAYOUT_FLAG ? path + PERFD_RUBY_EMBEDDED_ITEMS
                                                 : read_word(walk, path + PERFD_RUBY_ARRAY_ITEMS);
    path = read_word(walk, items + 8);
    if (path < LOWEST_POINTER) path = read_word(walk, items);
  }
  locate_ruby_string(walk, path, part);
}

// The code's body is in other_object.
static __always_inline void describe_ruby_code(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  const struct perfd_ruby_layout* layout = ruby_layout(walk);
  const __u8* body = script->other_object;
  struct perfd_part* parts = script->code.parts;
  locate_ruby_string(walk, FIELD(__u64, body, PERFD_RUBY_BODY_LABEL), &parts[PERFD_PART_NAME]);
  locate_ruby_path(walk, FIELD(__u64, body, PERFD_RUBY_BODY_PATH), &parts[PERFD_PART_FILE]);
  __u32 rows = FIELD(__u32, body, layout->body_line_count);
  parts[PERFD_PART_EXTRA].address = FIELD(__u64, body, layout->body_lines);
  parts[PERFD_PART_EXTRA].bytes = rows * PERFD_RUBY_LINE_ROW_BYTES;
  if (rows <= 1) return;
  __u32 words = FIELD(__u32, body, PERFD_RUBY_BODY_WORDS);
  __u32 blocks =
      (words + PERFD_RUBY_BLOCK_WORDS - 1 - PERFD_RUBY_DIRECT_WORDS) / PERFD_RUBY_BLOCK_WORDS;
  parts[PERFD_PART_INDEX].address = FIELD(__u64, body, layout->body_line_index);
  parts[PERFD_PART_INDEX].bytes = words < PERFD_RUBY_DIRECT_WORDS
                                      ? (words + 8) / 9 * 8
                                      : PERFD_RUBY_DIRECT_BYTES + blocks * PERFD_RUBY_BLOCK_BYTES;
}

// Freed code leaves its addresses to the next, so the digest has the text of a short label too.
static __noinline void add_ruby_frame(struct user_walk* walk, __u64 code, __u64 pc) {
  struct script_walk* script = &walk->scratch->script;
  const struct perfd_ruby_layout* layout = ruby_layout(walk);
  const __u8* body = script->other_object;
  if (!read_object(walk, script->other_object, layout->body_line_index + 8,
                   read_word(walk, code + PERFD_RUBY_CODE_BODY))) {
    return;
  }
  __u64 words = FIELD(__u32, body, PERFD_RUBY_BODY_WORDS);
  __u64 instructions = FIELD(__u64, body, PERFD_RUBY_BODY_INSTRUCTIONS);
  // A caller that has not started is the root of the main thread.
  if (!words || (pc == instructions && walk->scratch->record.script.frames)) return;
  __u64 label = FIELD(__u64, body, PERFD_RUBY_BODY_LABEL);
  read_object(walk, script->object, 24, label + PERFD_RUBY_LENGTH);
  __u64 digest = mix(mix(mix(code, instructions), words), FIELD(__u64, body, layout->body_lines));
  digest = mix(mix(digest, FIELD(__u64, body, PERFD_RUBY_BODY_PATH)), label);
  digest = mix(mix(digest, FIELD(__u64, script->object, 0)), FIELD(__u64, script->object, 8));
  digest = mix(digest, FIELD(__u64, script->object, 16));
  // It points past the instruction under way. YJIT stores it only before a call.
  __u64 next = (pc - instructions) / 8;
  if (add_code_frame(walk->scratch, digest, next <= words ? next - 1 : -1))
    describe_ruby_code(walk);
}

static __always_inline void step_ruby(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  struct ruby_walk* ruby = ruby_walk(walk);
  script->done = ruby->frame >= ruby->end ||
                 !read_object(walk, script->object, PERFD_RUBY_FRAME_LOCALS + 8, ruby->frame);
  if (script->done) return;
  ruby->frame += ruby_layout(walk)->frame_bytes;
  __u64 code = FIELD(__u64, script->object, PERFD_RUBY_FRAME_CODE);
  __u64 pc = FIELD(__u64, script->object, PERFD_RUBY_FRAME_PC);
  if (code && pc) {
    add_ruby_frame(walk, code, pc);
    return;
  }
  // Below its locals are its flags, and two words further its method.
  read_object(walk, script->object, 24, FIELD(__u64, script->object, PERFD_RUBY_FRAME_LOCALS) - 16);
  __u64 method = FIELD(__u64, script->object, 0), flags = FIELD(__u64, script->object, 16);
  if (code && !(flags & RUBY_FRAME_WITHOUT_CODE)) add_ruby_frame(walk, code, pc);
  if ((flags & RUBY_FRAME_TYPE_MASK) != RUBY_C_METHOD_FRAME) return;
  read_object(walk, script->object, PERFD_RUBY_METHOD_NAME + 8, method);
  __u64 definition = FIELD(__u64, script->object, PERFD_RUBY_METHOD_DEFINITION);
  add_frame(walk->scratch, PERFD_FRAME_NATIVE,
            read_word(walk, definition + PERFD_RUBY_DEFINITION_FUNCTION),
            FIELD(__s32, script->object, PERFD_RUBY_METHOD_NAME));
}

WALKER_SEARCH(ruby, thread_locals)
WALKER_PROGRAMS(ruby)
