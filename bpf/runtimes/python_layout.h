// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the walker of CPython and the daemon share.
#pragma once

#include <linux/types.h>

// Offsets of fields, and sizes of structs. 0 stands for a field that the version lacks.
struct perfd_python_layout {
  __u16 thread_id, thread_interpreter, thread_frame, thread_cframe;
  __u16 thread_next, interpreter_next, interpreter_threads, interpreter_runtime,
      runtime_interpreters;
  __u16 cframe_frame, cframe_previous;
  __u16 frame_bytes, frame_previous, frame_code, frame_position, frame_is_entry, frame_owner;
  __u16 first_c_owner;  // an owner from this one up marks an entry from C
  __u16 code_bytes, code_name, code_file, code_lines, code_first_line, code_version;
  __u16 code_first_traceable;
  __u16 ascii_bytes, compact_bytes;
  __u16 interpreter_gil, gil_offset;  // the GIL lies gil_offset past where the former points
  __u16 gil_bytes, gil_holder;
  __u16 object_extra;  // what a free-threaded build adds to the start of every object
  __u16 str_kind_bit;  // in its state, where `compact` and `ascii` follow the three bits of `kind`
  __u16 frame_copy, code_copies;  // each thread may run its own copy of the bytecode
  __u16 frame_locals, type_keys;
  // Only 3.9 and 3.10 need these, whose code has no qualified name.
  __u16 frame_values, frame_generator, generator_name;
  __u16 function_bytes, function_code, function_name;
};

// The same in every version, but for `object_extra`.
enum {
  PERFD_PY_TYPE = 8,
  PERFD_PY_SIZE = 16,  // of a str or bytes
  PERFD_PY_STR_STATE = 32,
  PERFD_PY_BYTES_DATA = 32,
  PERFD_PY_TYPE_BYTES = 32,
  PERFD_PY_TYPE_DICT_OFFSET = 288,
  PERFD_PY_METHOD_FUNCTION = 16,
  PERFD_PY_DICT_KEYS = 32,
  PERFD_PY_DICT_VALUES = 40,
};
