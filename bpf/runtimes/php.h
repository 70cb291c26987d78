// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Walks the frames of a PHP process, which has one thread. Its JIT keeps the same chain.
#pragma once

#include "bpf/runtimes/php_layout.h"
#include "bpf/walker.h"

struct php_walk {
  __u64 frame;
  __u64 file, file_digest;  // of the frame before
};

WALKER_STATE(php)

static __always_inline __u64 find_php_thread(struct user_walk* walk, struct task_struct* task) {
  const struct perfd_header* header = &walk->scratch->record.header;
  if (header->tid != header->pid) return 0;
  return BPF_CORE_READ(task, mm, start_code) + walk->scratch->script.interpreter.globals;
}

static __always_inline void start_php(struct user_walk* walk) {
  __u64 globals = walk->scratch->record.script.thread_state;
  php_walk(walk)->frame = read_word(walk, globals + php_layout(walk)->globals_frame);
  php_walk(walk)->file = 0;
}

// Without opcache a request's functions are freed at its end, and the next one's take their place.
// A string's hash may not have been worked out, so its start counts too.
static __noinline __u64 digest_php_string(struct user_walk* walk, __u64 string) {
  __u64* words = (__u64*)walk->scratch->script.object;
  if (!string) return 0;
  read_user(words, 3 * sizeof(*words), string + PERFD_PHP_STRING_HASH, walk->other);
  return mix(mix(words[0], words[1]), words[1] < sizeof(*words) ? (__u8)words[2] : words[2]);
}

static __noinline void locate_php_string(struct user_walk* walk, __u64 string,
                                         struct perfd_part* part) {
  if (!string) return;
  *part = (struct perfd_part){string + PERFD_PHP_STRING_TEXT,
                              read_word(walk, string + PERFD_PHP_STRING_LENGTH), 1};
}

// The function is in other_object. The interpreter stores its place only before what can call or
// throw, so in the innermost frame a register is more recent.
static __always_inline __s32 php_line(struct user_walk* walk, __u64 stored) {
  const struct perfd_php_layout* layout = php_layout(walk);
  const __u8* function = walk->scratch->script.other_object;
  __u64 code = FIELD(__u64, function, layout->function_code);
  __u64 bytes = (__u64)FIELD(__u32, function, layout->function_count) * PERFD_PHP_INSTRUCTION_BYTES;
  __u64 at = PHP_INSTRUCTION(&walk->scratch->user) - code;
  if (walk->scratch->record.script.frames || at >= bytes || at % PERFD_PHP_INSTRUCTION_BYTES) {
    at = stored - code;
  }
  return at < bytes ? read_word(walk, code + at + PERFD_PHP_INSTRUCTION_LINE) : 0;
}

static __noinline void add_php_frame(struct user_walk* walk, __u64 instruction) {
  struct script_walk* script = &walk->scratch->script;
  const struct perfd_php_layout* layout = php_layout(walk);
  struct php_walk* php = php_walk(walk);
  const __u8* function = script->other_object;
  __u64 name = FIELD(__u64, function, PERFD_PHP_FUNCTION_NAME);
  __u64 class = FIELD(__u64, function, PERFD_PHP_FUNCTION_CLASS);
  __u64 handler = 0, file = 0, digest = mix(digest_php_string(walk, name), class);
  __s32 line = 0;
  if (function[0] == PERFD_PHP_INTERNAL_FUNCTION) {
    if (!name) return;  // a fiber's root
    handler = FIELD(__u64, function, layout->function_handler);
    digest = mix(digest, handler);
  } else {
    file = FIELD(__u64, function, layout->function_file);
    if (file != php->file) php->file_digest = digest_php_string(walk, file);
    php->file = file;
    digest = mix(mix(digest, php->file_digest), FIELD(__u32, function, layout->function_line));
    line = php_line(walk, instruction);
  }
  if (!add_code_frame(walk->scratch, digest, line)) return;
  script->code.form = handler ? PERFD_CODE_NATIVE : name ? PERFD_CODE_FUNCTION : PERFD_CODE_MAIN;
  script->code.native_address = handler;
  script->code.first_line = FIELD(__u32, function, layout->function_line);
  locate_php_string(walk, name, &script->code.parts[PERFD_PART_NAME]);
  locate_php_string(walk, file, &script->code.parts[PERFD_PART_FILE]);
  locate_php_string(walk, read_word(walk, class + PERFD_PHP_CLASS_NAME),
                    &script->code.parts[PERFD_PART_EXTRA]);
}

static __always_inline void step_php(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  struct php_walk* php = php_walk(walk);
  script->done = !read_object(walk, script->object, PERFD_PHP_FRAME_CALLER + 8, php->frame);
  if (script->done) return;
  php->frame = FIELD(__u64, script->object, PERFD_PHP_FRAME_CALLER);
  __u64 function = FIELD(__u64, script->object, PERFD_PHP_FRAME_FUNCTION);
  if (!function) return;  // C called the frame before
  // One of PHP's own is shorter, and may be at the end of its page.
  if (read_object(walk, script->other_object, php_layout(walk)->function_line + 4, function) ||
      read_object(walk, script->other_object, php_layout(walk)->function_handler + 8, function)) {
    add_php_frame(walk, FIELD(__u64, script->object, PERFD_PHP_FRAME_INSTRUCTION));
  }
}

WALKER_PROGRAMS(php)
