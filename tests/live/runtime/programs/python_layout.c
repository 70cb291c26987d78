// Prints a perfd_python_layout as the headers that it is compiled with have it.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "bpf/runtimes/python_layout.h"

#define AT offsetof
#define THROUGH(type, field) (AT(type, field) + sizeof(((type*)0)->field))

#define EXTRA (sizeof(PyObject) - 16)
#define SAME(ours, theirs) _Static_assert((ours) + EXTRA == (theirs), #ours)

SAME(PERFD_PY_TYPE, AT(PyObject, ob_type));
SAME(PERFD_PY_SIZE, AT(PyVarObject, ob_size));
SAME(PERFD_PY_SIZE, AT(PyASCIIObject, length));
SAME(PERFD_PY_STR_STATE, AT(PyASCIIObject, state));
SAME(PERFD_PY_BYTES_DATA, AT(PyBytesObject, ob_sval));
SAME(PERFD_PY_TYPE_BYTES, AT(PyTypeObject, tp_basicsize));
SAME(PERFD_PY_TYPE_DICT_OFFSET, AT(PyTypeObject, tp_dictoffset));
SAME(PERFD_PY_METHOD_FUNCTION, AT(PyMethodObject, im_func));
SAME(PERFD_PY_DICT_KEYS, AT(PyDictObject, ma_keys));
SAME(PERFD_PY_DICT_VALUES, AT(PyDictObject, ma_values));

static struct perfd_python_layout layout = {
    .thread_id = AT(PyThreadState, thread_id),
    .thread_interpreter = AT(PyThreadState, interp),
    .thread_next = AT(PyThreadState, next),
    .interpreter_next = AT(PyInterpreterState, next),
    .interpreter_runtime = AT(PyInterpreterState, runtime),
    .runtime_interpreters = AT(_PyRuntimeState, interpreters.head),
    .code_file = AT(PyCodeObject, co_filename),
    .code_first_line = AT(PyCodeObject, co_firstlineno),
    .ascii_bytes = sizeof(PyASCIIObject),
    .compact_bytes = sizeof(PyCompactUnicodeObject),
    .gil_bytes = sizeof(struct _gil_runtime_state),
    .gil_holder = AT(struct _gil_runtime_state, last_holder),
    .object_extra = EXTRA,
    .type_keys = AT(PyHeapTypeObject, ht_cached_keys),
#if PY_MINOR_VERSION == 9
    .code_lines = AT(PyCodeObject, co_lnotab),
#else
    .code_lines = AT(PyCodeObject, co_linetable),
#endif
#if defined(Py_GIL_DISABLED) && PY_MINOR_VERSION >= 14
    .frame_copy = AT(_PyInterpreterFrame, tlbc_index),
    .code_copies = AT(PyCodeObject, co_tlbc),
#endif
#if PY_MINOR_VERSION == 10
    .thread_cframe = AT(PyThreadState, cframe),
    .cframe_previous = AT(CFrame, previous),
#endif
#if PY_MINOR_VERSION <= 10
    .frame_locals = AT(PyFrameObject, f_localsplus),
    .interpreter_threads = AT(PyInterpreterState, tstate_head),
    .thread_frame = AT(PyThreadState, frame),
    .frame_bytes = THROUGH(PyFrameObject, f_lasti),
    .frame_previous = AT(PyFrameObject, f_back),
    .frame_code = AT(PyFrameObject, f_code),
    .frame_position = AT(PyFrameObject, f_lasti),
    .code_bytes = sizeof(PyCodeObject),
    .code_name = AT(PyCodeObject, co_name),
    .frame_values = AT(PyFrameObject, f_valuestack),
    .frame_generator = AT(PyFrameObject, f_gen),
    .generator_name = AT(PyGenObject, gi_qualname),
    .function_bytes = sizeof(PyFunctionObject),
    .function_code = AT(PyFunctionObject, func_code),
    .function_name = AT(PyFunctionObject, func_qualname),
#else
    .interpreter_threads = AT(PyInterpreterState, threads.head),
    .frame_locals = AT(_PyInterpreterFrame, localsplus),
    .frame_bytes = THROUGH(_PyInterpreterFrame, owner),
    .frame_previous = AT(_PyInterpreterFrame, previous),
    .code_bytes = AT(PyCodeObject, co_code_adaptive),
    .code_name = AT(PyCodeObject, co_qualname),
    .code_first_traceable = AT(PyCodeObject, _co_firsttraceable),
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    .thread_cframe = AT(PyThreadState, cframe),
    .cframe_frame = AT(_PyCFrame, current_frame),
    .cframe_previous = AT(_PyCFrame, previous),
    .frame_code = AT(_PyInterpreterFrame, f_code),
    .frame_position = AT(_PyInterpreterFrame, prev_instr),
#elif PY_MINOR_VERSION >= 13
    .thread_frame = AT(PyThreadState, current_frame),
    .frame_code = AT(_PyInterpreterFrame, f_executable),
    .frame_position = AT(_PyInterpreterFrame, instr_ptr),
#endif
#if PY_MINOR_VERSION <= 11
    .interpreter_gil = AT(PyInterpreterState, runtime),
    .gil_offset = AT(_PyRuntimeState, ceval.gil),
#else
    .interpreter_gil = AT(PyInterpreterState, ceval.gil),
    .frame_owner = AT(_PyInterpreterFrame, owner),
    .code_version = AT(PyCodeObject, co_version),
#endif
#if PY_MINOR_VERSION == 11
    .frame_is_entry = AT(_PyInterpreterFrame, is_entry),
#elif PY_MINOR_VERSION >= 14
    .first_c_owner = FRAME_OWNED_BY_INTERPRETER,
#elif PY_MINOR_VERSION >= 12
    .first_c_owner = FRAME_OWNED_BY_CSTACK,
#endif
};

int main(void) {
  PyASCIIObject str = {.state.kind = 1};
  unsigned state = 0;
  memcpy(&state, &str.state, sizeof(state));
  layout.str_kind_bit = __builtin_ctz(state);
  for (size_t i = 0; i < sizeof(layout) / 2; ++i) printf("%d ", ((const __u16*)&layout)[i]);
}
