// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the walker of Perl and the daemon share.
#pragma once

#include <linux/types.h>

// Offsets of fields, and sizes of structs.
struct perfd_perl_layout {
  __u16 perl_sp, perl_op, perl_cop, perl_stack, perl_stack_info, perl_compiling;
  __u16 info_stack, info_contexts, info_previous, info_top, info_type;
  __u16 context_bytes, context_cop, context_return, context_cv, context_file;
  __u16 op_type, cop_line, cop_file, cop_sequence;
  __u16 cv_stash, cv_start, cv_xsub, cv_gv, cv_flags, cv_depth;
  __u16 gv_name, gv_stash, gp_cv, hv_name, hv_name_count, av_fill;
  __u16 hv_max;  // until 5.34, where the two before count from the end of the hash's buckets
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
