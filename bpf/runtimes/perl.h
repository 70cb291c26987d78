// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Walks a Perl thread's contexts, as `caller` does. A context holds its sub, and the statement
// that called it, which lies in the next frame.
#pragma once

#include "bpf/runtimes/perl_layout.h"
#include "bpf/walker.h"

#define OP_TYPE_MASK 0x1ff
#define CX_TYPE_MASK 0xf

struct perl_walk {
  __u64 compiling;  // the one statement that is rewritten as the compiler moves on
  __u64 info, contexts;
  __u64 cop;      // the statement under way in the next frame
  __u64 xs_slot;  // where an XS sub that is running may have been on Perl's stack
  __s64 context;
  __u64 caller_cop;
  __u64 entered;  // C called this frame
};

WALKER_STATE(perl)

static __always_inline bool is_perl_thread(struct user_walk* walk, __u64 perl) {
  const struct perfd_perl_layout* layout = perl_layout(walk);
  __u64 stack = read_word(walk, perl + layout->perl_stack);
  __u64 info = read_word(walk, perl + layout->perl_stack_info);
  return stack && stack == read_word(walk, info + layout->info_stack);
}

static __always_inline __u32 op_type(struct user_walk* walk, __u64 op) {
  return read_word(walk, op + perl_layout(walk)->op_type) & OP_TYPE_MASK;
}

// Sorting, ties, overloading and the like each run on a stack of their own.
static __always_inline void enter_perl_stack(struct user_walk* walk, __u64 info) {
  const struct perfd_perl_layout* layout = perl_layout(walk);
  struct perl_walk* perl = perl_walk(walk);
  perl->info = info;
  perl->contexts = read_word(walk, info + layout->info_contexts);
  perl->context = (__s32)read_word(walk, info + layout->info_top);
}

static __always_inline void start_perl(struct user_walk* walk) {
  const struct perfd_perl_layout* layout = perl_layout(walk);
  struct perl_walk* perl = perl_walk(walk);
  __u64 thread = walk->scratch->record.script.thread_state;
  perl->compiling = thread + layout->perl_compiling;
  perl->cop = read_word(walk, thread + layout->perl_cop);
  enter_perl_stack(walk, read_word(walk, thread + layout->perl_stack_info));
  __u32 op = op_type(walk, read_word(walk, thread + layout->perl_op));
  add_frame(walk->scratch, PERFD_FRAME_OPCODE, 0, op);
  perl->xs_slot = 0;
  if (op == layout->op_entersub) perl->xs_slot = read_word(walk, thread + layout->perl_sp) + 8;
}

static __always_inline void locate_hek(struct user_walk* walk, __u64 hek, struct perfd_part* part) {
  *part = (struct perfd_part){hek + PERFD_PERL_HEK_TEXT,
                              read_word(walk, hek + PERFD_PERL_HEK_LENGTH), 1};
}

// The sub's body is in other_object.
static __noinline void name_sub(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  const struct perfd_perl_layout* layout = perl_layout(walk);
  __u32 flags = FIELD(__u32, script->other_object, layout->cv_flags);
  __u64 name = FIELD(__u64, script->other_object, layout->cv_gv);
  __u64 stash = FIELD(__u64, script->other_object, layout->cv_stash);
  if (!(flags & PERFD_PERL_CV_NAMED)) {
    __u64 gv = read_word(walk, name);
    name = read_word(walk, gv + layout->gv_name);
    stash = read_word(walk, gv + layout->gv_stash);
  }
  locate_hek(walk, name, &script->code.parts[PERFD_PART_NAME]);
  if (flags & PERFD_PERL_CV_LEXICAL) return;
  __u64 hash = read_word(walk, stash);
  if (layout->hv_max) {
    __u64 buckets = read_word(walk, hash + layout->hv_max) + 1;
    hash = read_word(walk, stash + PERFD_PERL_SV_VALUE) + 8 * buckets;
  }
  __u64 package = read_word(walk, hash + layout->hv_name);
  if ((__u32)read_word(walk, hash + layout->hv_name_count)) package = read_word(walk, package);
  locate_hek(walk, package, &script->code.parts[PERFD_PART_EXTRA]);
}

// Copies a sub's body to other_object, or zeros if it is no sub.
static __noinline void read_sub(struct user_walk* walk, __u64 cv) {
  struct script_walk* script = &walk->scratch->script;
  read_object(walk, script->other_object, PERFD_PERL_SV_VALUE, cv);
  bool is_sub = script->other_object[PERFD_PERL_SV_FLAGS] == PERFD_PERL_TYPE_CV;
  read_object(walk, script->other_object, perl_layout(walk)->cv_depth + sizeof(__u32),
              is_sub ? FIELD(__u64, script->other_object, 0) : 0);
}

// An XS sub has no context, but the slot that named it still does, just past its arguments. The
// slot may be stale, so the daemon checks this frame against the native ones.
static __noinline void add_xs_frame(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  const struct perfd_perl_layout* layout = perl_layout(walk);
  __u64 sv = read_word(walk, perl_walk(walk)->xs_slot);
  perl_walk(walk)->xs_slot = 0;
  __u32 flags = read_word(walk, sv + PERFD_PERL_SV_FLAGS);
  __u64 value = read_word(walk, sv + PERFD_PERL_SV_VALUE);
  if ((__u8)flags == PERFD_PERL_TYPE_GV) {
    sv = read_word(walk, value + layout->gp_cv);
  } else if (flags & PERFD_PERL_IS_REFERENCE) {
    sv = value;
  }
  read_sub(walk, sv);
  if (!(FIELD(__u32, script->other_object, layout->cv_flags) & PERFD_PERL_CV_IS_XS)) return;
  __u64 function = FIELD(__u64, script->other_object, layout->cv_xsub);
  __u64 digest = mix(mix(sv, function), FIELD(__u64, script->other_object, layout->cv_gv));
  if (!add_code_frame(walk->scratch, digest, 0)) return;
  script->code.form = PERFD_CODE_NATIVE;
  script->code.native_address = function;
  name_sub(walk);
}

// The first statement of the sub in other_object, or 0.
static __always_inline __u64 first_statement(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  const struct perfd_perl_layout* layout = perl_layout(walk);
  __u64 start = FIELD(__u64, script->other_object, layout->cv_start);
  __u32 type = op_type(walk, start);
  return type == layout->op_nextstate || type == layout->op_dbstate ? start : 0;
}

// Code is sent for each statement, whose sequence number tells it from one that was freed. Clones
// of a closure share their statements.
static __noinline void add_perl_frame(struct user_walk* walk, __u32 form) {
  struct script_walk* script = &walk->scratch->script;
  const struct perfd_perl_layout* layout = perl_layout(walk);
  __u64 cop = perl_walk(walk)->cop;
  read_object(walk, script->object, layout->cop_sequence + sizeof(__u32), cop);
  __u64 file = FIELD(__u64, script->object, layout->cop_file);
  __u64 age = cop == perl_walk(walk)->compiling
                  ? walk->scratch->record.header.time_ns
                  : FIELD(__u32, script->object, layout->cop_sequence);
  __u64 digest = mix(mix(mix(cop, age), file), form);
  if (form == PERFD_CODE_FUNCTION) {
    digest = mix(mix(digest, FIELD(__u64, script->other_object, layout->cv_gv)),
                 FIELD(__u64, script->other_object, layout->cv_start));
  }
  if (!add_code_frame(walk->scratch, digest, FIELD(__s32, script->object, layout->cop_line)))
    return;
  script->code.form = form;
  script->code.parts[PERFD_PART_FILE] = (struct perfd_part){file, PERFD_SCRIPT_NAME_BYTES, 1};
  if (form != PERFD_CODE_FUNCTION) return;
  script->code.first_line = read_word(walk, first_statement(walk) + layout->cop_line);
  name_sub(walk);
}

static __always_inline void leave_perl_stack(struct user_walk* walk, __u64 previous) {
  const struct perfd_perl_layout* layout = perl_layout(walk);
  struct perl_walk* perl = perl_walk(walk);
  if ((__u32)read_word(walk, perl->info + layout->info_type) == PERFD_PERL_STACK_SORT) {
    add_frame(walk->scratch, PERFD_FRAME_OPCODE, 0, layout->op_sort);
  }
  enter_perl_stack(walk, previous);
  __u64 stack = read_word(walk, previous + layout->info_stack);
  __u64 top = read_word(walk, read_word(walk, stack) + layout->av_fill);
  perl->xs_slot = read_word(walk, stack + PERFD_PERL_SV_VALUE) + (top + 1) * 8;
}

// Takes the next context. The result is the form of its frame, or -1 if it makes none.
static __noinline int next_context(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  const struct perfd_perl_layout* layout = perl_layout(walk);
  struct perl_walk* perl = perl_walk(walk);
  script->done = !read_object(walk, script->object, layout->context_bytes,
                              perl->contexts + perl->context-- * layout->context_bytes);
  if (script->done) return -1;
  __u8 flags = script->object[0];
  __u8 type = flags & CX_TYPE_MASK;
  perl->caller_cop = FIELD(__u64, script->object, layout->context_cop);
  perl->entered = true;
  if (type == PERFD_PERL_CX_SORT || type == PERFD_PERL_CX_DEFER) return PERFD_CODE_BLOCK;
  perl->entered =
      flags & PERFD_PERL_CX_MULTICALL || !FIELD(__u64, script->object, layout->context_return);
  if (type == PERFD_PERL_CX_EVAL && !(flags & PERFD_PERL_CX_EVAL_BLOCK)) {
    if (perl->caller_cop == perl->compiling) perl->caller_cop = 0;
    return FIELD(__u64, script->object, layout->context_file) ? PERFD_CODE_REQUIRE
                                                              : PERFD_CODE_EVAL;
  }
  if (type != PERFD_PERL_CX_SUB && type != PERFD_PERL_CX_FORMAT) return -1;

  read_sub(walk, FIELD(__u64, script->object, layout->context_cv));
  // Between a call and its first statement, the current one is still the caller's.
  if (perl->cop == perl->caller_cop && FIELD(__s32, script->other_object, layout->cv_depth) <= 1) {
    perl->cop = first_statement(walk) ?: perl->cop;
  }
  // The compiler called this BEGIN block, and may since have moved on to another file.
  if (perl->caller_cop == perl->compiling) perl->caller_cop = first_statement(walk);
  return PERFD_CODE_FUNCTION;
}

static __always_inline void step_perl(struct user_walk* walk) {
  struct script_walk* script = &walk->scratch->script;
  struct perl_walk* perl = perl_walk(walk);
  if (perl->xs_slot) {
    add_xs_frame(walk);
    return;
  }
  int form = PERFD_CODE_MAIN;
  if (perl->context >= 0) {
    form = next_context(walk);
    if (form < 0) return;
  } else {
    __u64 previous = read_word(walk, perl->info + perl_layout(walk)->info_previous);
    if (previous) {
      leave_perl_stack(walk, previous);
      return;
    }
    script->done = perl->entered = true;
  }
  add_perl_frame(walk, form);
  if (perl->entered) add_frame(walk->scratch, PERFD_FRAME_ENTRY, 0, 0);
  perl->cop = perl->caller_cop;
}

WALKER_SEARCH(perl, thread_keys)
WALKER_PROGRAMS(perl)
