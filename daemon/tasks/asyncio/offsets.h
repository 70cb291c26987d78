// Where a CPython keeps what its tasks need, beyond perfd_python_layout. It is plain C, so that a
// test can compile it beside each version's headers.
#pragma once

#include <linux/types.h>

// 0 stands for a field that the version lacks, or that is not needed there.
struct perfd_asyncio_offsets {
  __s16 interpreter_modules;
  __s16 generator_frame;  // the frame itself; until 3.10, a pointer to it
  __s16 generator_state;  // until 3.10, in the frame
  __s16 state_created, state_executing;
  __s16 frame_top;  // of its values: a pointer in 3.9 and from 3.14, and otherwise a count
  __s16 frame_globals, code_names, function_closure, tuple_items;
};
