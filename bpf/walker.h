// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Makes a runtime's walker into programs of its own, which add a script's frames to a stack record.
// Names go out with the first sample that needs them, so the target need not outlive the sample.
//
// The runtime NAME, in bpf/runtimes/NAME.h, defines these and then uses the macros below:
//   struct perfd_NAME_layout      its offsets, which the daemon chooses by version
//   struct NAME_walk              where a walk has got to
//   find_NAME_thread(walk, task)  the thread's state in the interpreter, or 0
//   start_NAME(walk)              finds the innermost frame
//   step_NAME(walk)               adds a frame or two, or sets `done`
#pragma once

#include "bpf/sample.h"
#include "bpf/script_frames.h"
#include "bpf/sweep.h"

#define SCRIPT_STEPS 4096
#define WAKER_SCRIPT_STEPS 256  // interrupts are off

_Static_assert(PERFD_PART_CHUNK_BYTES == CHUNK_BYTES, "parts are copied as stacks are");

static __always_inline struct perfd_range chunks_of(const struct perfd_part* part) {
  __u64 start = part->address & -CHUNK_BYTES;
  return (struct perfd_range){
      start, (part->address - start + part->bytes + CHUNK_BYTES - 1) & -CHUNK_BYTES};
}

static long copy_part(__u32 index, struct stack_copy* copy) {
  __u64 part = index;
  barrier_var(part);
  if (part >= PERFD_PARTS) return 1;
  struct perfd_range range = chunks_of(&copy->scratch->script.code.parts[part]);
  copy_range(copy, &range);
  return 0;
}

static __noinline void send_code(struct user_walk* walk) {
  struct scratch* scratch = walk->scratch;
  struct perfd_code* code = &scratch->script.code;
  code->type = PERFD_CODE;
  code->pid = scratch->record.header.pid;
  code->runtime = scratch->script.interpreter.runtime;
  code->version = scratch->script.interpreter.version;
  __u64 bytes = sizeof(*code);
#pragma unroll
  for (int i = 0; i < PERFD_PARTS; ++i) {
    __u32 limit = i >= PERFD_PART_EXTRA ? PERFD_LINE_TABLE_BYTES : PERFD_SCRIPT_NAME_BYTES;
    if (code->parts[i].bytes > limit) code->parts[i].bytes = limit;
    bytes += chunks_of(&code->parts[i]).bytes;
  }
  __u64 used = ring_used();
  // Garbage can pass for new code at every step, and must leave room for other processes' stacks.
  if (used + bytes > (__u64)config.ring_bytes / 8 * WAKER_EIGHTHS) return;

  struct bpf_dynptr out;
  void* own = this_ring();
  if (!own || !reserve(own, bytes, &out)) return;
  bpf_dynptr_write(&out, 0, code, sizeof(*code), 0);
  struct stack_copy copy = {&out, scratch, walk->other, .offset_of_end = sizeof(*code)};
  bpf_loop(PERFD_PARTS, copy_part, &copy, 0);
  bpf_ringbuf_submit_dynptr(&out, wakeup_flag(used, bytes));
  __u64* sent = sent_slot(code->key);
  if (sent) *sent = code->key;
}

// After each step. True if the walk is over.
static __always_inline long end_step(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  if (script->code.key) send_code(walk);
  return script->done || walk->scratch->record.script.frames >= PERFD_SCRIPT_FRAMES;
}

static __always_inline long try_thread_word(__u32 word, struct user_walk* walk,
                                            bool (*is_thread)(struct user_walk*, __u64)) {
  __u64 state = walk->scratch->script.thread_words[word % THREAD_WORDS];
  if (state < LOWEST_POINTER || !is_thread(walk, state)) return 0;
  walk->scratch->record.script.thread_state = state;
  return 1;
}

// An interpreter keeps a thread's state under a pthread key or in a thread-local variable. Trying
// each of those needs no address of the interpreter's, and finds a thread whether or not it holds a
// lock. These two say where they start.
static __always_inline __u64 thread_keys(struct user_walk* walk) {
  const struct script_walk* script = &walk->scratch->script;
  return script->interpreter.musl
             ? read_word(walk, script->thread_descriptor + PERFD_MUSL_KEYS_POINTER)
             : script->thread_descriptor + PERFD_GLIBC_KEYS;
}

// Those of the program and of the first libraries that it links.
static __always_inline __u64 thread_locals(struct user_walk* walk) {
  return THREAD_LOCALS(walk->scratch->script.thread_pointer, THREAD_WORDS);
}

static __always_inline __u64 search_thread_words(struct user_walk* walk, __u64 from, void* try) {
  struct script_walk* script = &walk->scratch->script;
  read_user(script->thread_words, sizeof(script->thread_words), from, walk->other);
  bpf_loop(THREAD_WORDS, try, walk, 0);
  return walk->scratch->record.script.thread_state;
}

static __always_inline void start_script(struct user_walk* walk, __u64 thread_state,
                                         void (*start)(struct user_walk*)) {
  struct script_walk* script = &walk->scratch->script;
  struct perfd_stack* record = &walk->scratch->record;
  script->done = !thread_state;
  if (script->done) return;
  record->script.thread_state = thread_state;
  record->script.runtime = script->interpreter.runtime;
  record->script.version = script->interpreter.version;
  script->salt = mix(mix(record->header.process_start_ns, record->header.start_stack),
                     (__u64)code_epoch << 32 | record->header.pid);
  start(walk);
}

// The thread has been described, and its interpreter found.
static __always_inline void add_script(struct user_walk* walk, struct task_struct* task,
                                       void (*start)(struct user_walk*, struct task_struct*),
                                       void* step) {
  struct scratch* scratch = walk->scratch;
  scratch->script.thread_pointer = thread_pointer(task);
  scratch->script.thread_descriptor = thread_descriptor(task);
  start(walk, task);
  if (scratch->script.done) return;
  bool waker = scratch->record.header.type == PERFD_WAKER;
  bpf_loop(waker ? WAKER_SCRIPT_STEPS : SCRIPT_STEPS, step, walk, 0);
  scratch->record.script.cut = !scratch->script.done;
}

// Takes over from a hook of the current task.
static __always_inline int finish_sample(__u32 type, script_adder add) {
  struct user_walk walk = {scratch_for(type)};
  if (!walk.scratch) return 0;
  add(&walk, bpf_get_current_task_btf());
  return send_sample(walk.scratch, type);
}

// clang-format off
// Gives NAME_layout(walk) and NAME_walk(walk).
#define WALKER_STATE(name)                                                                        \
  _Static_assert(sizeof(struct perfd_##name##_layout) <= 2 * PERFD_LAYOUT_FIELDS, #name);         \
  _Static_assert(sizeof(struct name##_walk) <= 8 * WALK_STATE_WORDS, #name);                      \
  static __always_inline const struct perfd_##name##_layout* name##_layout(struct user_walk* w) { \
    return (const void*)w->scratch->script.interpreter.layout;                                    \
  }                                                                                               \
  static __always_inline struct name##_walk* name##_walk(struct user_walk* w) {                   \
    return (void*)w->scratch->script.state;                                                       \
  }

// Gives find_NAME_thread, from is_NAME_thread(walk, state) and where the words to try start.
#define WALKER_SEARCH(name, words)                                                           \
  static long name##_try_word(__u32 word, struct user_walk* walk) {                          \
    return try_thread_word(word, walk, is_##name##_thread);                                  \
  }                                                                                          \
  static __always_inline __u64 find_##name##_thread(struct user_walk* walk,                  \
                                                    struct task_struct* task) {              \
    return search_thread_words(walk, words(walk), name##_try_word);                               \
  }

// Gives NAME_PROGRAM for each PROGRAM that takes stacks.
#define WALKER_PROGRAMS(name)                                                                \
  static __noinline void name##_start(struct user_walk* walk, struct task_struct* task) {    \
    start_script(walk, find_##name##_thread(walk, task), start_##name);                      \
  }                                                                                          \
  static long name##_step(__u32 step, struct user_walk* walk) {                              \
    walk->scratch->script.code.key = 0;                                                      \
    step_##name(walk);                                                                       \
    return end_step(walk);                                                                   \
  }                                                                                          \
  static __always_inline void name##_add(struct user_walk* walk, struct task_struct* task) { \
    add_script(walk, task, name##_start, name##_step);                                       \
  }                                                                                          \
  SEC("perf_event")                                                                          \
  int name##_on_timer(void* ctx) { return finish_sample(PERFD_RUNNING, name##_add); }        \
  SEC("tp_btf/sched_waking")                                                                 \
  int name##_on_waking(void* ctx) { return finish_sample(PERFD_WAKER, name##_add); }         \
  SEC("tp_btf/sched_exit_tp")                                                                \
  int name##_on_resume(void* ctx) { return finish_sample(PERFD_WAIT, name##_add); }          \
  SEC("kprobe")                                                                              \
  int name##_on_finish_task_switch(void* ctx) { return finish_sample(PERFD_WAIT, name##_add); } \
  SEC("raw_tp")                                                                              \
  int name##_on_fault(void* ctx) { return finish_sample(PERFD_FAULT, name##_add); }          \
  SEC("iter.s/task")                                                                         \
  int name##_sweep(struct bpf_iter__task* ctx) { return visit_runtime(ctx->task, name##_add); }
// clang-format on
