// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Adds a script's frames to a stack record. Names go out with the first sample that needs them,
// so the daemon never reads the target's memory, and the target need not outlive the sample.
#pragma once

#include "bpf/perl.h"
#include "bpf/python.h"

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
    __u32 limit = i == PERFD_PART_EXTRA ? PERFD_LINE_TABLE_BYTES : PERFD_SCRIPT_NAME_BYTES;
    if (code->parts[i].bytes > limit) code->parts[i].bytes = limit;
    bytes += chunks_of(&code->parts[i]).bytes;
  }
  __u64 used = ring_used();
  if (used + bytes > (__u64)config.ring_bytes / 8 * LONG_WAIT_EIGHTHS) return;

  struct bpf_dynptr out;
  if (bpf_ringbuf_reserve_dynptr(&ring, bytes, 0, &out) != 0) {
    bpf_ringbuf_discard_dynptr(&out, BPF_RB_NO_WAKEUP);
    return;
  }
  bpf_dynptr_write(&out, 0, code, sizeof(*code), 0);
  struct stack_copy copy = {&out, scratch, walk->other, .offset_of_end = sizeof(*code)};
  bpf_loop(PERFD_PARTS, copy_part, &copy, 0);
  bpf_ringbuf_submit_dynptr(&out, wakeup_flag(used, bytes));
  __u64* sent = sent_slot(code->key);
  if (sent) *sent = code->key;
}

static long step_script(__u32 step, struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  script->code.key = 0;
  if (script->interpreter.runtime == PERFD_PYTHON) {
    step_python(walk);
  } else {
    step_perl(walk);
  }
  if (script->code.key) send_code(walk);
  return script->done || walk->scratch->record.script.frames >= PERFD_SCRIPT_FRAMES;
}

// Both interpreters keep a thread's state under a pthread key. Trying each key's value needs no
// address of the interpreter's, and finds a thread whether or not it holds a lock.
static long try_thread_key(__u32 word, struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  __u64 state = script->thread_keys[word % THREAD_KEY_WORDS];
  if (state < LOWEST_POINTER) return 0;
  bool python = script->interpreter.runtime == PERFD_PYTHON;
  if (!(python ? is_python_thread(walk, state) : is_perl_thread(walk, state))) return 0;
  walk->scratch->record.script.thread_state = state;
  return 1;
}

static __noinline void start_script(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  struct perfd_stack* record = &walk->scratch->record;
  __u64 keys = script->thread_pointer + PERFD_GLIBC_KEYS;
  if (script->interpreter.musl) {
    keys = read_word(walk, script->thread_pointer + PERFD_MUSL_KEYS_POINTER);
  }
  read_user(script->thread_keys, sizeof(script->thread_keys), keys, walk->other);
  bpf_loop(THREAD_KEY_WORDS, try_thread_key, walk, 0);
  script->done = !record->script.thread_state;
  if (script->done) return;
  record->script.runtime = script->interpreter.runtime;
  record->script.version = script->interpreter.version;
  script->salt = mix(mix(record->header.process_start_ns, record->header.start_stack),
                     (__u64)code_epoch << 32 | record->header.pid);
  if (script->interpreter.runtime == PERFD_PYTHON) {
    start_python(walk);
  } else {
    start_perl(walk);
  }
}

// The first stack of each program wakes the daemon, to look for an interpreter in it.
static __always_inline void note_program(struct perfd_header* header) {
  __u64 key = mix(0, header->program);
  __u64* sent = sent_slot(key);
  if (!sent || *sent == key) return;
  *sent = key;
  header->flags |= PERFD_URGENT;
}

// The thread has been described. A native program pays for two look-ups.
static __noinline void describe_script(struct scratch* scratch, struct task_struct* task,
                                       struct task_struct* other) {
  struct perfd_stack* record = &scratch->record;
  if (!(record->header.flags & PERFD_USER_STACK)) return;
  __u32 program = record->header.program;
  const struct perfd_interpreter* interpreter = bpf_map_lookup_elem(&interpreters, &program);
  if (!interpreter) {
    note_program(&record->header);
    return;
  }
  bpf_probe_read_kernel(&scratch->script.interpreter, sizeof(*interpreter), interpreter);
  scratch->script.thread_pointer = task->thread.fsbase;
  struct user_walk walk = {scratch, other};
  start_script(&walk);
  if (scratch->script.done) return;
  bpf_loop(record->header.type == PERFD_WAKER ? WAKER_SCRIPT_STEPS : SCRIPT_STEPS, step_script,
           &walk, 0);
  record->script.cut = !scratch->script.done;
}
