/* Where one build of CPython keeps what sprof reads. Each member is an offset in bytes, and is 0 if
 * that version has no use for it. */
#pragma once

#include <linux/types.h>

struct python_layout {
    __u32 minor; /* of version 3 */
    /* _PyRuntimeState */
    __u32 first_interpreter;
    /* PyInterpreterState; before 3.12 the GIL is in the runtime */
    __u32 next_interpreter, first_state, gil_holder, gil_locked;
    /* PyThreadState */
    __u32 next_state, pthread, tid, state_cframe, state_frame;
    /* _PyCFrame, which each of the interpreter's loops has on the native stack until 3.12 */
    __u32 outer_cframe, cframe_frame;
    /* _PyInterpreterFrame, or in 3.10 PyFrameObject */
    __u32 outer_frame, frame_code, frame_position, frame_owner, frame_bytecode_index;
    /* PyObject, PyVarObject and PyTypeObject */
    __u32 type, size, type_name;
    /* PyCodeObject; with free threading, each thread may run its own copy of the bytecode */
    __u32 name, file, line_table, first_line, bytecode, bytecode_copies;
    /* PyBytesObject */
    __u32 bytes;
    /* PyUnicodeObject */
    __u32 text_state, ascii_text, other_text;
    __u32 text_kind_bit; /* no offset: where the size of a character starts in the state */
};

enum {
    PYTHON_OLDEST_MINOR = 10,
    PYTHON_NEWEST_MINOR = 15,
    PYTHON_FIRST_ENTRY_OWNER = 3, /* from 3.12 on, a frame with such an owner is a loop's own */
};
