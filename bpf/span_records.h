// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the probes of operations and the daemon share.
#pragma once

#include "bpf/records.h"

enum {
  PERFD_SPAN_FUNCTIONS = 8,
  PERFD_COUNTED_FUNCTIONS = 256,
  PERFD_CALL_COUNTERS = 32 << 10,
  PERFD_OPEN_MARKS = 16 << 10,
  PERFD_SPAN_NAME_BYTES = 64,
};

// A uprobe's cookie says what its instruction means. It can mean several things.
enum perfd_cookie {
  PERFD_ENTERS = 1 << 0,  // shifted left by the function's number
  PERFD_LOOPS = 1 << 8,   // the function that it enters also jumps here
  PERFD_RETURNS = 1 << 9,
  PERFD_JUMPS_AWAY = 1 << 10,   // a tail call to code whose returns have no probes
  PERFD_RETURNED_TO = 1 << 11,  // it follows a call of a function that has one of those
  PERFD_CATCHES = 1 << 12,      // the entry of __cxa_begin_catch
  PERFD_BEGINS_MARK = 1 << 13,
  PERFD_ENDS_MARK = 1 << 14,
  PERFD_COUNTS = 1 << 15,
  PERFD_COUNTED_SHIFT = 16,  // the counted function's number is the rest
};

// An operation that ended at header.time_ns.
struct perfd_span {
  struct perfd_header header;
  __u64 begin_ns;
  __u64 id;
  __u32 function;  // its number; or PERFD_SPAN_FUNCTIONS for a mark, which has the rest too
  __u32 begin_tid;
  char begin_thread_name[16];
  char name[PERFD_SPAN_NAME_BYTES];
};
PERFD_ASSERT_SIZE(perfd_span, 224);

// The calls of one function from one place. The first PERFD_COUNTED_FUNCTIONS counters take those
// that find no other free.
struct perfd_call_counter {
  __u64 count;
  __u64 function;
};

// Which place a counter is for. It is sent before the counter's first call.
struct perfd_caller {
  struct perfd_header header;
  __u64 return_address;
  __u64 counter;
};
PERFD_ASSERT_SIZE(perfd_caller, 136);

struct perfd_span_totals {
  __u64 abandoned;  // calls that were left unseen, as by longjmp
  __u64 cut_short;  // calls that were taken to end at a tail call
  __s64 open_marks;
  __u64 mark_ended_ns;
  __u64 counters_taken;
};
