// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the walker of Ruby and the daemon share.
#pragma once

#include <linux/types.h>

// Offsets of fields, and sizes of structs. 0 stands for a field that the version lacks.
struct perfd_ruby_layout {
  __u16 frame_bytes;
  __u16 body_lines, body_line_count, body_line_index;
  __u16 thread_context, thread_native, thread_status, thread_region, thread_unblock, thread_mutex;
  __u16 ractor_running;
  __u16 embedded_text;  // of a short string. Where it is not at 24, the flags have its length.
};

// The same in every version.
enum {
  PERFD_RUBY_CONTEXT_STACK = 0,
  PERFD_RUBY_CONTEXT_STACK_WORDS = 8,
  PERFD_RUBY_CONTEXT_FRAME = 16,
  PERFD_RUBY_CONTEXT_THREAD = 48,
  PERFD_RUBY_THREAD_RACTOR = 24,
  PERFD_RUBY_FRAME_PC = 0,
  PERFD_RUBY_FRAME_CODE = 16,
  PERFD_RUBY_FRAME_LOCALS = 32,
  PERFD_RUBY_CODE_BODY = 16,
  PERFD_RUBY_BODY_WORDS = 4,
  PERFD_RUBY_BODY_INSTRUCTIONS = 8,
  PERFD_RUBY_BODY_PATH = 64,
  PERFD_RUBY_BODY_LABEL = 80,
  PERFD_RUBY_METHOD_DEFINITION = 16,
  PERFD_RUBY_METHOD_NAME = 24,
  PERFD_RUBY_DEFINITION_FUNCTION = 8,
  // Objects.
  PERFD_RUBY_TYPE_MASK = 0x1f,
  PERFD_RUBY_STRING = 5,
  PERFD_RUBY_ARRAY = 7,
  PERFD_RUBY_LAYOUT_FLAG = 1 << 13,  // a string's text is elsewhere; an array's items are not
  PERFD_RUBY_LENGTH = 16,
  PERFD_RUBY_STRING_TEXT = 24,
  PERFD_RUBY_EMBEDDED_ITEMS = 16,
  PERFD_RUBY_ARRAY_ITEMS = 32,
  // A line table has a row for each run of instructions. Its index gives a word's row: directly for
  // the first words, and then by a bit a word, in blocks.
  PERFD_RUBY_LINE_ROW_BYTES = 12,
  PERFD_RUBY_DIRECT_WORDS = 54,
  PERFD_RUBY_DIRECT_BYTES = 48,
  PERFD_RUBY_BLOCK_WORDS = 512,
  PERFD_RUBY_BLOCK_BYTES = 80,
  // The position of a PERFD_FRAME_OPCODE: the thread was told to run while it still waited.
  PERFD_RUBY_MADE_RUNNABLE = 1,
};
