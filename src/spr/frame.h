/* One frame of a stack, as the recorder, the builder and the loaded profile all hold it. */
#pragma once

#include <stdint.h>

#define JIT_MODULE_PATH "[jit]"
#define PYTHON_MODULE_PATH "[python]"
/* A loadable module's path is this, a slash and its name. */
#define KERNEL_MODULE_PATH "[kernel]"

enum frame_kind {
    FRAME_NATIVE, /* the address is as its module was linked */
    FRAME_JIT,    /* the address is in the process, and the module stands for all its JIT code */
    FRAME_KERNEL, /* the address is a mere serial number */
    FRAME_INTERPRETED, /* so is this; but 0 stands for frames that could not be read */
    FRAME_MARKER,      /* the address is an enum spr_pseudo_frame, and there is no module */
};

struct frame {
    enum frame_kind kind;
    uint32_t module;
    uint64_t address;
    uint32_t site; /* 0 if it is to be named later */
};
