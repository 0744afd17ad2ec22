/* What unwinding has made of a raw sample. */
#pragma once

#include "target/host.h"

struct unwound {
    enum {
        STACK_IS_USABLE,
        STACK_IS_CUT,      /* by what a timer can copy. It is right as far as it goes. */
        STACK_IS_UNUSABLE, /* it is better taken again */
        STACK_IS_FOREIGN,  /* that of a 32-bit program */
    } verdict;
    bool is_past_loader; /* its root shows that the program has reached its entry point */
    uint64_t depth_bytes;
    /* As in the raw sample, with what the code adds to that. */
    enum cpu_mode mode;
    long syscall;
};
