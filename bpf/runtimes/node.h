// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Follows the frame pointers of V8's code. A frame has its closure, which the next minor collection
// may move, so the walker finds the function behind it now. The daemon reads the rest.
#pragma once

#include "bpf/runtimes/node_layout.h"
#include "bpf/walker.h"

#define V8_SEARCHED_WORDS 24  // in one step

struct node_walk {
  __u64 frame;
  __u64 floor;  // later frames lie above this
  __u64 in_v8;  // the frame before was of generated code
  // While the chain rests on a search: where that would go on, and how many frames there were.
  __u64 searched_to, frames_before;
  __u64 script, script_number;  // of the function before
};

WALKER_STATE(node)

// A thread needs no state: its stack says whether it runs JavaScript.
static __always_inline __u64 find_node_thread(struct user_walk* walk, struct task_struct* task) {
  return walk->scratch->script.thread_descriptor;
}

static __always_inline void start_node(struct user_walk* walk) {
  const struct user_registers* user = &walk->scratch->user;
  *node_walk(walk) = (struct node_walk){FRAME_POINTER(user), STACK_POINTER(user)};
}

static __always_inline bool is_v8_object(__u64 word) { return word % 8 == 1; }
static __always_inline bool is_v8_frame_type(__u64 word) {
  return word % 2 == 0 && word - 1 < 2 * PERFD_V8_FRAME_TYPES;
}

static __always_inline __u64 end_of_stack(struct user_walk* walk) {
  return walk->scratch->record.stack.address + walk->scratch->record.stack.bytes;
}

// A frame that calls C++ has its type, and its own stack pointer, below its frame pointer. V8 calls
// a few functions, such as its write barrier's, straight from a function's frame.
static long try_v8_frame(__u32 word, struct user_walk* walk) {
  struct node_walk* node = node_walk(walk);
  const __u8* words = walk->scratch->script.object;
  __u64 frame = node->floor + 16;
  node->floor += 8;
  __u64 second = FIELD(__u64, words, 8 * word), first = FIELD(__u64, words, 8 * word + 8);
  bool exits = frame - second - PERFD_V8_EXIT_STACK_POINTER < 256 && is_v8_frame_type(first);
  if (!exits && !(is_v8_object(first) && is_v8_object(second))) return 0;
  if (FIELD(__u64, words, 8 * word + 16) - frame >= end_of_stack(walk) - frame) return 0;
  node->frame = frame;
  node->searched_to = node->floor;
  return 1;
}

// For where C++ without frame pointers has broken the chain. What it finds may be left over from an
// earlier call, and then does not lead through V8's frames to one that C++ called.
static __always_inline void search_v8_frame(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  struct node_walk* node = node_walk(walk);
  struct perfd_script* found = &walk->scratch->record.script;
  if (node->searched_to) {
    node->floor = node->searched_to;
    found->frames = node->frames_before;
  }
  node->frames_before = found->frames;
  node->frame = node->in_v8 = node->searched_to = 0;
  script->done = node->floor >= end_of_stack(walk);
  read_object(walk, script->object, 8 * (V8_SEARCHED_WORDS + 2), node->floor);
  bpf_loop(V8_SEARCHED_WORDS, try_v8_frame, walk, 0);
}

static __noinline void add_v8_function(struct user_walk* walk, __u64 frame, __u64 closure) {
  const struct perfd_node_layout* layout = node_layout(walk);
  struct node_walk* node = node_walk(walk);
  __u8* object = walk->scratch->script.other_object;
  __u64 shared = read_word(walk, closure - 1 + layout->function_shared);
  if (!is_v8_object(shared) || !read_object(walk, object, layout->shared_number + 4, shared - 1)) {
    return;
  }
  __u64 script = FIELD(__u64, object, layout->shared_script);
  if (script != node->script) {
    node->script_number = read_word(walk, script - 1 + PERFD_V8_SCRIPT_NUMBER) >> 32;
  }
  node->script = script;
  add_frame(walk->scratch, PERFD_FRAME_FUNCTION, shared,
            FIELD(__s32, object, layout->shared_number));
  add_frame(walk->scratch, PERFD_FRAME_PLACE, frame, node->script_number);
}

// Copies the words around a frame pointer to `object`. A return address lies just above it.
static __always_inline bool read_v8_frame(struct user_walk* walk, __u64 frame) {
  __u8* words = walk->scratch->script.object;
  if (frame < node_walk(walk)->floor || frame >= end_of_stack(walk) || frame % 8 ||
      !read_object(walk, words, PERFD_V8_OUTER_EXIT + 16, frame - PERFD_V8_OUTER_EXIT)) {
    return false;
  }
  const struct perfd_range* stack = &walk->scratch->record.stack;
  __u64 caller = WITHOUT_SIGNATURE(FIELD(__u64, words, PERFD_V8_OUTER_EXIT + 8));
  return caller - LOWEST_POINTER < 1ULL << config.address_bits &&
         caller - stack->address >= stack->bytes;
}

// A frame of C++ can look like any of V8's. The daemon knows them apart, and drops those.
static __always_inline void step_node(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  struct node_walk* node = node_walk(walk);
  __u64 frame = node->frame;
  bool plausible = read_v8_frame(walk, frame);
  __u64 type = FIELD(__u64, script->object, PERFD_V8_OUTER_EXIT - PERFD_V8_CONTEXT_OR_TYPE);
  __u64 closure = FIELD(__u64, script->object, PERFD_V8_OUTER_EXIT - PERFD_V8_FUNCTION);
  if (node->searched_to && frame >= end_of_stack(walk) && walk->scratch->record.stack.capped) {
    script->done = true;
    return;
  }
  if (!plausible || (node->searched_to && !is_v8_frame_type(type) && !is_v8_object(type))) {
    search_v8_frame(walk);
    return;
  }
  node->frame = FIELD(__u64, script->object, PERFD_V8_OUTER_EXIT);
  node->floor = frame + 16;
  if (node->in_v8 &&
      (type == 2 * PERFD_V8_ENTRY_FRAME || type == 2 * PERFD_V8_CONSTRUCT_ENTRY_FRAME)) {
    __u64 outer = FIELD(__u64, script->object, 0);
    script->done = !outer;
    if (outer > frame) node->frame = outer;
    node->searched_to = 0;
  }
  node->in_v8 = is_v8_frame_type(type) && type > 2 * PERFD_V8_CONSTRUCT_ENTRY_FRAME &&
                walk->scratch->record.script.frames;
  if (is_v8_object(type) && is_v8_object(closure)) add_v8_function(walk, frame, closure);
}

WALKER_PROGRAMS(node)
