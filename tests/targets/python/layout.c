/* Compares sprof's layout of a CPython with that one's headers, and prints what differs. The start
 * of its _PyRuntime comes on stdin. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "python/layouts.h"

static struct python_layout layout;

#define IS(member, value)                                                                          \
    if (layout.member != (value))                                                                  \
    printf("%s is %u, and should be %zu\n", #member, layout.member, (size_t)(value))
#define AT(member, type, field) IS(member, offsetof(type, field))

static void check_threads(void)
{
    AT(first_interpreter, _PyRuntimeState, interpreters.head);
    AT(next_interpreter, PyInterpreterState, next);
    AT(next_state, PyThreadState, next);
    AT(pthread, PyThreadState, thread_id);
#if PY_MINOR_VERSION == 10
    AT(first_state, PyInterpreterState, tstate_head);
    AT(state_frame, PyThreadState, frame);
    AT(state_cframe, PyThreadState, cframe);
    AT(outer_cframe, CFrame, previous);
#elif PY_MINOR_VERSION <= 12
    AT(first_state, PyInterpreterState, threads.head);
    AT(state_cframe, PyThreadState, cframe);
    AT(outer_cframe, _PyCFrame, previous);
    AT(cframe_frame, _PyCFrame, current_frame);
#else
    AT(first_state, PyInterpreterState, threads.head);
    AT(state_frame, PyThreadState, current_frame);
    AT(tid, PyThreadState, native_thread_id);
#endif
#if PY_MINOR_VERSION <= 11
    AT(gil_holder, _PyRuntimeState, ceval.gil.last_holder);
    AT(gil_locked, _PyRuntimeState, ceval.gil.locked);
#else
    AT(gil_holder, PyInterpreterState, _gil.last_holder);
    AT(gil_locked, PyInterpreterState, _gil.locked);
#endif
}

static void check_frames(void)
{
#if PY_MINOR_VERSION == 10
    AT(outer_frame, PyFrameObject, f_back);
    AT(frame_code, PyFrameObject, f_code);
    AT(frame_position, PyFrameObject, f_lasti);
    AT(name, PyCodeObject, co_name);
#else
    AT(outer_frame, _PyInterpreterFrame, previous);
    AT(name, PyCodeObject, co_qualname);
    AT(bytecode, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    AT(frame_code, _PyInterpreterFrame, f_code);
    AT(frame_position, _PyInterpreterFrame, prev_instr);
#elif PY_MINOR_VERSION >= 13
    AT(frame_code, _PyInterpreterFrame, f_executable);
    AT(frame_position, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION >= 12
    AT(frame_owner, _PyInterpreterFrame, owner);
    if (FRAME_OWNED_BY_FRAME_OBJECT + 1 != PYTHON_FIRST_ENTRY_OWNER)
        puts("the owners of frames differ");
#endif
#if PY_MINOR_VERSION >= 14 && defined Py_GIL_DISABLED
    AT(frame_bytecode_index, _PyInterpreterFrame, tlbc_index);
    AT(bytecode_copies, PyCodeObject, co_tlbc);
#else
    IS(bytecode_copies, 0);
#endif
}

static void check_objects(void)
{
    AT(type, PyObject, ob_type);
    AT(size, PyVarObject, ob_size);
    AT(size, PyASCIIObject, length);
    AT(type_name, PyTypeObject, tp_name);
    AT(file, PyCodeObject, co_filename);
    AT(line_table, PyCodeObject, co_linetable);
    AT(first_line, PyCodeObject, co_firstlineno);
    AT(bytes, PyBytesObject, ob_sval);
    AT(text_state, PyASCIIObject, state);
    IS(ascii_text, sizeof(PyASCIIObject));
    IS(other_text, sizeof(PyCompactUnicodeObject));
    PyASCIIObject text = {.state = {.kind = 1, .compact = 1, .ascii = 1}};
    unsigned state;
    memcpy(&state, &text.state, sizeof state);
    if (state != (1U | 8 | 16) << layout.text_kind_bit)
        printf("the state of a text is %#x\n", state);
}

int main(void)
{
    char runtime[4096];
    size_t size = fread(runtime, 1, sizeof runtime, stdin);
    if (!python_layout_of(PY_MINOR_VERSION, runtime, size, &layout))
        return 1;
    check_threads();
    check_frames();
    check_objects();
    return 0;
}
