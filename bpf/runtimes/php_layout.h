// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the walker of PHP and the daemon share.
#pragma once

#include <linux/types.h>

// Offsets of fields.
struct perfd_php_layout {
  __u16 globals_frame;
  __u16 function_count, function_code, function_file, function_line, function_handler;
};

// The same in every version.
enum {
  PERFD_PHP_FRAME_INSTRUCTION = 0,
  PERFD_PHP_FRAME_FUNCTION = 24,
  PERFD_PHP_FRAME_CALLER = 48,
  PERFD_PHP_FUNCTION_NAME = 8,
  PERFD_PHP_FUNCTION_CLASS = 16,
  PERFD_PHP_INTERNAL_FUNCTION = 1,  // a function's type, in its first byte
  PERFD_PHP_CLASS_NAME = 8,
  PERFD_PHP_INSTRUCTION_BYTES = 32,
  PERFD_PHP_INSTRUCTION_LINE = 24,
  PERFD_PHP_STRING_HASH = 8,
  PERFD_PHP_STRING_LENGTH = 16,
  PERFD_PHP_STRING_TEXT = 24,
};
