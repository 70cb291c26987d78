// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Walks a CPython thread's frames.
#pragma once

#include "bpf/runtimes/python_layout.h"
#include "bpf/walker.h"

#define STR_COMPACT 8
#define STR_ASCII 16
#define STACK_REFERENCE_TAG 3
#define SEARCHED_VALUES 24
#define SEARCHED_C_WORDS 128
#define SEARCHED_THREADS 256  // and interpreters

struct python_walk {
  __u64 frame, cframe;
  __u64 outermost;          // so far
  __u64 entered;            // C called this frame
  __u64 file, file_digest;  // of the frame before
  __u64 search_code, search_at, found_name;
  __u64 search_interpreter;
  __u64 outer_thread;  // the thread's state in another interpreter, whose frames come next
};

WALKER_STATE(python)

// How far up this stack the state's innermost CFrame lies, in versions that have those.
static __always_inline __u64 cframe_height(struct user_walk* walk, __u64 thread) {
  return read_word(walk, thread + python_layout(walk)->thread_cframe) -
         walk->scratch->record.stack.address;
}

static __always_inline bool has_cframe_here(struct user_walk* walk, __u64 thread) {
  return python_layout(walk)->thread_cframe &&
         cframe_height(walk, thread) < walk->scratch->record.stack.bytes;
}

// A sub-interpreter's state can be lent to a thread that did not make it.
static __always_inline bool is_python_thread(struct user_walk* walk, __u64 thread) {
  const struct script_walk* script = &walk->scratch->script;
  return read_word(walk, thread + python_layout(walk)->thread_id) == script->thread_descriptor ||
         has_cframe_here(walk, thread);
}

static __always_inline void enter_python_thread(struct user_walk* walk, __u64 thread) {
  const struct perfd_python_layout* layout = python_layout(walk);
  struct python_walk* python = python_walk(walk);
  python->cframe = layout->thread_cframe ? read_word(walk, thread + layout->thread_cframe) : 0;
  python->frame = read_word(walk, layout->thread_frame ? thread + layout->thread_frame
                                                       : python->cframe + layout->cframe_frame);
}

// Goes through the thread states of every interpreter, for another that runs on this thread.
static long search_other_thread(__u32 step, struct user_walk* walk) {
  struct perfd_stack* record = &walk->scratch->record;
  const struct perfd_python_layout* layout = python_layout(walk);
  struct python_walk* python = python_walk(walk);
  __u64 thread = python->search_at;
  if (!thread) {
    __u64 interpreter = python->search_interpreter;
    python->search_at = read_word(walk, interpreter + layout->interpreter_threads);
    python->search_interpreter = read_word(walk, interpreter + layout->interpreter_next);
    return !interpreter;
  }
  python->search_at = read_word(walk, thread + layout->thread_next);
  if (thread == record->script.thread_state) return 0;
  if (layout->thread_cframe) {
    if (!has_cframe_here(walk, thread)) return 0;
  } else if (!is_python_thread(walk, thread) || !read_word(walk, thread + layout->thread_frame)) {
    return 0;
  }
  python->outer_thread = thread;
  return 1;
}

// Until 3.11 the pthread key has the thread's first state, and from 3.12 the one that it runs in.
static __always_inline void find_sub_interpreter(struct user_walk* walk) {
  struct perfd_script* script = &walk->scratch->record.script;
  const struct perfd_python_layout* layout = python_layout(walk);
  struct python_walk* python = python_walk(walk);
  __u64 interpreter = read_word(walk, script->thread_state + layout->thread_interpreter);
  __u64 runtime = read_word(walk, interpreter + layout->interpreter_runtime);
  python->outer_thread = python->search_at = 0;
  python->search_interpreter = read_word(walk, runtime + layout->runtime_interpreters);
  if (!read_word(walk, python->search_interpreter + layout->interpreter_next)) return;
  bpf_loop(SEARCHED_THREADS, search_other_thread, walk, 0);
  if (!python->outer_thread || layout->frame_owner) return;
  __u64 first = script->thread_state;
  if (layout->thread_cframe &&
      cframe_height(walk, python->outer_thread) > cframe_height(walk, first)) {
    return;
  }
  script->thread_state = python->outer_thread;
  python->outer_thread = first;
}

static __always_inline void start_python(struct user_walk* walk) {
  struct perfd_stack* record = &walk->scratch->record;
  const struct perfd_python_layout* layout = python_layout(walk);
  find_sub_interpreter(walk);
  __u64 thread = record->script.thread_state;
  python_walk(walk)->file = python_walk(walk)->outermost = 0;
  enter_python_thread(walk, thread);
  if (record->system_call != SYS_FUTEX) return;
  __u64 interpreter = read_word(walk, thread + layout->thread_interpreter);
  __u64 gil = read_word(walk, interpreter + layout->interpreter_gil) + layout->gil_offset;
  if (FIRST_ARGUMENT(&walk->scratch->user) - gil < layout->gil_bytes) {
    record->script.gil_holder = read_word(walk, gil + layout->gil_holder);
  }
}

static __noinline void locate_str(struct user_walk* walk, __u64 str, struct perfd_part* part) {
  const struct perfd_python_layout* layout = python_layout(walk);
  __u8* object = walk->scratch->script.object;
  read_object(walk, object, PERFD_PY_STR_STATE + 2, str + layout->object_extra);
  __u16 state = FIELD(__u16, object, PERFD_PY_STR_STATE) >> (layout->str_kind_bit & 15);
  __u64 length = FIELD(__u64, object, PERFD_PY_SIZE);
  part->character_bytes = state & 7;
  part->address = str + (state & STR_ASCII ? layout->ascii_bytes : layout->compact_bytes);
  part->bytes = state & STR_COMPACT ? length * part->character_bytes : 0;
}

// Of its length and its last 32 bytes, which for a short one reach back into its header.
static __noinline __u64 digest_str(struct user_walk* walk, __u64 str) {
  struct perfd_part* part = &walk->scratch->script.code.parts[PERFD_PART_NAME];
  __u64* words = (__u64*)walk->scratch->script.object;
  locate_str(walk, str, part);
  read_user(words, 4 * sizeof(*words), part->address + part->bytes - 4 * sizeof(*words),
            walk->other);
  return mix(mix(mix(mix(part->bytes, words[0]), words[1]), words[2]), words[3]);
}

static __always_inline __u64 type_bytes(struct user_walk* walk, __u64 object) {
  __u64 extra = python_layout(walk)->object_extra;
  __u64 type = read_word(walk, object + extra + PERFD_PY_TYPE);
  return read_word(walk, type + extra + PERFD_PY_TYPE_BYTES);
}

// Until 3.10 only a function knows its qualified name, and a frame does not know its function. The
// caller holds it, or a method that binds it: among its values, or else on the C stack.
static long search_function(__u32 step, struct user_walk* walk) {
  const struct perfd_python_layout* layout = python_layout(walk);
  struct python_walk* python = python_walk(walk);
  if (python->found_name) return 1;
  if (step == SEARCHED_VALUES) python->search_at = python->cframe;
  __u64 object = read_word(walk, python->search_at);
  python->search_at += sizeof(object);
  if (object < LOWEST_POINTER) return 0;
  if (read_word(walk, object + layout->function_code) != python->search_code) {
    object = read_word(walk, object + PERFD_PY_METHOD_FUNCTION);
    if (read_word(walk, object + layout->function_code) != python->search_code) return 0;
  }
  if (type_bytes(walk, object) != layout->function_bytes) return 0;
  python->found_name = read_word(walk, object + layout->function_name);
  return 1;
}

static __always_inline void find_qualified_name(struct user_walk* walk, __u64 frame, __u64 code) {
  const struct perfd_python_layout* layout = python_layout(walk);
  struct python_walk* python = python_walk(walk);
  __u64 generator = read_word(walk, frame + layout->frame_generator);
  python->found_name = read_word(walk, generator + layout->generator_name);
  python->search_code = code;
  python->search_at = read_word(walk, python->frame + layout->frame_values);
  bpf_loop(SEARCHED_VALUES + SEARCHED_C_WORDS, search_function, walk, 0);
}

// The code object is in other_object.
static __always_inline void describe_python_code(struct user_walk* walk, __u64 frame, __u64 code) {
  struct script_walk* script = &walk->scratch->script;
  const struct perfd_python_layout* layout = python_layout(walk);
  struct perfd_part* parts = script->code.parts;
  if (type_bytes(walk, code) != layout->code_bytes) return;  // a frame that is half set up
  python_walk(walk)->found_name = 0;
  if (layout->function_name) find_qualified_name(walk, frame, code);
  __u64 name =
      python_walk(walk)->found_name ?: FIELD(__u64, script->other_object, layout->code_name);
  locate_str(walk, name, &parts[PERFD_PART_NAME]);
  locate_str(walk, FIELD(__u64, script->other_object, layout->code_file), &parts[PERFD_PART_FILE]);
  __u64 lines = FIELD(__u64, script->other_object, layout->code_lines) + layout->object_extra;
  parts[PERFD_PART_EXTRA].address = lines + PERFD_PY_BYTES_DATA;
  parts[PERFD_PART_EXTRA].bytes = read_word(walk, lines + PERFD_PY_SIZE);
  script->code.first_line = FIELD(__u32, script->other_object, layout->code_first_line);
}

// Freed code leaves its address to the next, and so do its strings. From 3.12 each code object has
// a serial number; before that, only the strings' contents tell them apart.
static __always_inline __u64 digest_python_code(struct user_walk* walk, __u64 code) {
  struct script_walk* script = &walk->scratch->script;
  const struct perfd_python_layout* layout = python_layout(walk);
  const __u8* object = script->other_object;
  __u64 digest = mix(mix(code, FIELD(__u32, object, layout->code_first_line)),
                     FIELD(__u64, object, layout->code_lines));
  if (layout->code_version) return mix(digest, FIELD(__u32, object, layout->code_version));
  __u64 file = FIELD(__u64, object, layout->code_file);
  if (file != python_walk(walk)->file) python_walk(walk)->file_digest = digest_str(walk, file);
  python_walk(walk)->file = file;
  digest = mix(mix(digest, FIELD(__u64, object, PERFD_PY_SIZE)), python_walk(walk)->file_digest);
  return mix(digest, digest_str(walk, FIELD(__u64, object, layout->code_name)));
}

static __noinline void add_python_frame(struct user_walk* walk, __u64 frame) {
  struct script_walk* script = &walk->scratch->script;
  const struct perfd_python_layout* layout = python_layout(walk);
  __u64 code = FIELD(__u64, script->object, layout->frame_code) & ~STACK_REFERENCE_TAG;
  if (!read_object(walk, script->other_object, layout->code_bytes, code)) return;
  __s32 position = FIELD(__s32, script->object, layout->frame_position);
  if (layout->code_first_traceable) {
    __u32 copy = layout->frame_copy ? FIELD(__u32, script->object, layout->frame_copy) : 0;
    __u64 copies = FIELD(__u64, script->other_object, layout->code_copies) + 8;  // past their count
    position -= copy ? read_word(walk, copies + 8ULL * copy) : code + layout->code_bytes;
    // As in a traceback, a caller that has not started is the interpreter's own trampoline.
    __s32 started = 2 * FIELD(__s32, script->other_object, layout->code_first_traceable);
    if (position < started && walk->scratch->record.script.frames) return;
  } else if (layout->thread_cframe) {  // 3.10 counts instructions, and 3.9 bytes
    position *= 2;
  }
  python_walk(walk)->outermost = frame;
  if (add_code_frame(walk->scratch, digest_python_code(walk, code), position)) {
    describe_python_code(walk, frame, code);
  }
}

// Each call from C has an address on the C stack: until 3.11 that of a CFrame, and from 3.12 that
// of a frame of its own.
static __always_inline void step_python(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  const struct perfd_python_layout* layout = python_layout(walk);
  struct python_walk* python = python_walk(walk);
  __u64 frame = python->frame;
  if (!frame && python->outer_thread) {
    enter_python_thread(walk, python->outer_thread);
    python->outer_thread = 0;
    return;
  }
  if (!read_object(walk, script->object, layout->frame_bytes, frame)) {
    // In a thread that `threading` started, this is `self`.
    __u64 first_local =
        python->outermost ? read_word(walk, python->outermost + layout->frame_locals) : 0;
    walk->scratch->record.script.thread_object = first_local & ~STACK_REFERENCE_TAG;
    script->done = true;
    return;
  }
  python->frame = FIELD(__u64, script->object, layout->frame_previous);
  if (layout->frame_owner &&
      FIELD(__u8, script->object, layout->frame_owner) >= layout->first_c_owner) {
    add_frame(walk->scratch, PERFD_FRAME_ENTRY, frame, 0);
    return;
  }
  python->entered = layout->frame_is_entry ? FIELD(__u8, script->object, layout->frame_is_entry)
                                           : !layout->frame_owner;
  add_python_frame(walk, frame);
  if (!python->entered) return;
  add_frame(walk->scratch, PERFD_FRAME_ENTRY, python->cframe, 0);
  python->cframe = read_word(walk, python->cframe + layout->cframe_previous);
}

static __always_inline __u64 python_thread_words(struct user_walk* walk) {
  return walk->scratch->script.interpreter.version >= 15 ? thread_locals(walk) : thread_keys(walk);
}

WALKER_SEARCH(python, python_thread_words)
WALKER_PROGRAMS(python)
