// Prints a perfd_asyncio_offsets as the headers that it is compiled with have it.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "daemon/tasks/asyncio/offsets.h"

#define AT offsetof

static const struct perfd_asyncio_offsets offsets = {
    .code_names = AT(PyCodeObject, co_names),
    .function_closure = AT(PyFunctionObject, func_closure),
    .tuple_items = AT(PyTupleObject, ob_item),
#if PY_MINOR_VERSION <= 11
    .interpreter_modules = AT(PyInterpreterState, modules),
#elif PY_MINOR_VERSION <= 13
    .interpreter_modules = AT(PyInterpreterState, imports.modules),
#endif
#if PY_MINOR_VERSION == 9
    .generator_state = AT(PyFrameObject, f_executing),
    .state_created = -1,
    .state_executing = 1,
    .frame_top = AT(PyFrameObject, f_stacktop),
#else
    .state_created = FRAME_CREATED,
    .state_executing = FRAME_EXECUTING,
#endif
#if PY_MINOR_VERSION == 10
    .generator_state = AT(PyFrameObject, f_state),
    .frame_top = AT(PyFrameObject, f_stackdepth),
#endif
#if PY_MINOR_VERSION <= 10
    .generator_frame = AT(PyGenObject, gi_frame),
    .frame_globals = AT(PyFrameObject, f_globals),
#else
    .generator_frame = AT(PyGenObject, gi_iframe),
    .generator_state = AT(PyGenObject, gi_frame_state),
    .frame_globals = AT(_PyInterpreterFrame, f_globals),
#endif
#if PY_MINOR_VERSION >= 14
    .frame_top = AT(_PyInterpreterFrame, stackpointer),
#elif PY_MINOR_VERSION >= 11
    .frame_top = AT(_PyInterpreterFrame, stacktop),
#endif
};

int main(void) {
  for (size_t i = 0; i < sizeof(offsets) / 2; ++i) printf("%d ", ((const __u16*)&offsets)[i]);
}
