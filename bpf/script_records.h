// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the probes and the daemon share about interpreters. docs/runtimes.md explains the method.
#pragma once

#include <linux/types.h>

enum {
  PERFD_INTERPRETERS = 256,  // programs that the probes can know of at once
  PERFD_SCRIPT_FRAMES = 1280,
  PERFD_SCRIPT_NAME_BYTES = 512,
  PERFD_LINE_TABLE_BYTES = 96 << 10,
  PERFD_PART_CHUNK_BYTES = 512,
  // Where a thread's descriptor keeps its pthread keys' values, or a pointer to them.
  PERFD_GLIBC_KEYS = 0x310,
  PERFD_MUSL_KEYS_POINTER = 0x80,
};

enum perfd_runtime { PERFD_NO_RUNTIME, PERFD_PYTHON, PERFD_PERL };

// Offsets of fields, and sizes of structs. 0 stands for a field that the version lacks.
struct perfd_python_layout {
  __u16 thread_id, thread_interpreter, thread_frame, thread_cframe;
  __u16 cframe_frame, cframe_previous;
  __u16 frame_bytes, frame_previous, frame_code, frame_position, frame_is_entry, frame_owner;
  __u16 first_c_owner;  // an owner from this one up marks an entry from C
  __u16 code_bytes, code_name, code_file, code_lines, code_first_line, code_version;
  __u16 code_first_traceable;
  __u16 ascii_bytes, compact_bytes;
  __u16 interpreter_gil, gil_offset;  // the GIL lies gil_offset past where the former points
  __u16 gil_bytes;
  // Only 3.10 needs these, whose code has no qualified name.
  __u16 frame_values, frame_generator, generator_name;
  __u16 function_bytes, function_code, function_name;
};

// The same in every version.
enum {
  PERFD_PY_TYPE = 8,
  PERFD_PY_SIZE = 16,  // of a str or bytes
  PERFD_PY_STR_STATE = 32,
  PERFD_PY_BYTES_DATA = 32,
  PERFD_PY_TYPE_BYTES = 32,
  PERFD_PY_METHOD_FUNCTION = 16,
  PERFD_PY_GIL_HOLDER = 8,
};

struct perfd_perl_layout {
  __u16 perl_sp, perl_op, perl_cop, perl_stack, perl_stack_info, perl_compiling;
  __u16 info_stack, info_contexts, info_previous, info_top, info_type;
  __u16 context_bytes, context_cop, context_return, context_cv, context_file;
  __u16 op_type, cop_line, cop_file, cop_sequence;
  __u16 cv_stash, cv_start, cv_xsub, cv_gv, cv_flags, cv_depth;
  __u16 gv_name, gv_stash, gp_cv, hv_name, hv_name_count, av_fill;
  __u16 op_nextstate, op_dbstate, op_entersub, op_sort;
};

enum {
  PERFD_PERL_SV_FLAGS = 12,
  PERFD_PERL_SV_VALUE = 16,
  PERFD_PERL_HEK_LENGTH = 4,
  PERFD_PERL_HEK_TEXT = 8,
  PERFD_PERL_TYPE_GV = 9,
  PERFD_PERL_TYPE_CV = 13,
  PERFD_PERL_IS_REFERENCE = 0x800,
  PERFD_PERL_CV_IS_XS = 0x8,
  PERFD_PERL_CV_NAMED = 0x8000,
  PERFD_PERL_CV_LEXICAL = 0x10000,
  PERFD_PERL_CX_SORT = 0,
  PERFD_PERL_CX_SUB = 9,
  PERFD_PERL_CX_FORMAT = 10,
  PERFD_PERL_CX_EVAL = 11,
  PERFD_PERL_CX_DEFER = 13,
  PERFD_PERL_CX_MULTICALL = 0x10,
  PERFD_PERL_CX_EVAL_BLOCK = 0xc0,  // eval {} or try {}
  PERFD_PERL_STACK_SORT = 3,
};

// How to read the scripts that a program runs. It holds no address, so it serves every process of
// that program.
struct perfd_interpreter {
  __u16 runtime;
  __u16 version;  // the minor one
  __u16 musl;
  union {
    struct perfd_python_layout python;
    struct perfd_perl_layout perl;
  };
};

enum perfd_script_frame_kind {
  PERFD_FRAME_CODE,    // value: the key of a perfd_code that was sent earlier
  PERFD_FRAME_ENTRY,   // C called the frames before this. value: an address in its frame, or 0
  PERFD_FRAME_OPCODE,  // position: the operation under way
};

// Innermost first.
struct perfd_script_frame {
  __u64 value;
  __s32 position;  // a line, or an offset in the bytecode
  __u32 kind;
};

// Part of a stack record.
struct perfd_script {
  __u64 thread_state;  // the interpreter's own record of this thread; 0 if it has none
  __u64 gil_holder;    // while this thread waits for the GIL: the thread_state that took it last
  __u16 runtime;
  __u16 version;
  __u16 frames;
  __u16 cut;  // there are more
};

enum perfd_code_form {
  PERFD_CODE_FUNCTION,
  PERFD_CODE_NATIVE,  // an XS sub
  PERFD_CODE_MAIN,
  PERFD_CODE_REQUIRE,
  PERFD_CODE_EVAL,
  PERFD_CODE_BLOCK,
};

enum perfd_code_part {
  PERFD_PART_NAME,
  PERFD_PART_FILE,
  PERFD_PART_EXTRA,  // Python's line table, or Perl's package
  PERFD_PARTS,
};

struct perfd_part {
  __u64 address;
  __u32 bytes;
  __u32 character_bytes;
};

// A function, sent the first time that a probe meets it. Each part follows, widened to whole
// chunks, with zeros for what could not be read.
struct perfd_code {
  __u32 type;
  __u32 pid;
  __u64 key;
  __u64 native_address;  // of PERFD_CODE_NATIVE
  __u32 first_line;
  __u16 runtime;
  __u8 version;
  __u8 form;
  struct perfd_part parts[PERFD_PARTS];
};
