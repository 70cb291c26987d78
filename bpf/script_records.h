// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the probes and the daemon share about interpreters. docs/runtimes.md explains the method.
#pragma once

#include <linux/types.h>

#ifdef __aarch64__
#include "bpf/arch/aarch64_records.h"
#else
#include "bpf/arch/x86_64_records.h"
#endif

enum {
  PERFD_INTERPRETERS = 256,  // programs that the probes can know of at once
  PERFD_SCRIPT_FRAMES = 1280,
  PERFD_SCRIPT_NAME_BYTES = 512,
  PERFD_LINE_TABLE_BYTES = 96 << 10,
  PERFD_PART_CHUNK_BYTES = 512,
  PERFD_RUNTIMES = 16,  // they are numbered from 1, by the daemon
  PERFD_LAYOUT_FIELDS = 48,
};

// How to read the scripts that a program runs. It holds no address, so it serves every process of
// that program.
struct perfd_interpreter {
  __u32 globals;  // how far past the start of the program's code they lie, if the walker needs that
  __u16 runtime;
  __u16 version;  // the minor one
  __u16 musl;
  __u16 read_soon;  // its stacks are named from its memory, which may be about to go
  __u16 layout[PERFD_LAYOUT_FIELDS];  // the runtime's own struct of offsets
};

enum perfd_script_frame_kind {
  PERFD_FRAME_CODE,    // value: the key of a perfd_code that was sent earlier
  PERFD_FRAME_ENTRY,   // C called the frames before this. value: an address in its frame, or 0
  PERFD_FRAME_OPCODE,  // position: the operation under way
  // A method in C. value: its address. position: the runtime's number for its name.
  PERFD_FRAME_NATIVE,
  // A function that the daemon will read. value: its object. position: its number in its script.
  PERFD_FRAME_FUNCTION,
  PERFD_FRAME_PLACE,  // follows the last. value: its frame pointer. position: its script's number.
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
  __u64 gil_holder;    // while this thread waits for the global lock: the thread_state that took it
                       // last
  __u64 thread_object;  // may be the script's own record of it, which has its name
  __u16 runtime;
  __u16 version;
  __u16 frames;
  __u16 cut;  // there are more
};

enum perfd_code_form {
  PERFD_CODE_FUNCTION,
  PERFD_CODE_NATIVE,  // an XS sub, or a function of PHP's own
  PERFD_CODE_MAIN,
  PERFD_CODE_REQUIRE,
  PERFD_CODE_EVAL,
  PERFD_CODE_BLOCK,
};

enum perfd_code_part {
  PERFD_PART_NAME,
  PERFD_PART_FILE,
  PERFD_PART_EXTRA,  // a line table, or a package or class
  PERFD_PART_INDEX,  // into Ruby's line table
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
