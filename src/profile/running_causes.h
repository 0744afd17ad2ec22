/* Divides a view's running time by what it went to. Each sample counts once. */
#pragma once

#include "profile/view.h"

/* A sample has the first of these that fits. */
enum running_cause {
    CAUSE_PROCESSES, /* starting and ending them, where many have run */
    CAUSE_ALLOCATOR,
    CAUSE_FAULTS,
    CAUSE_SYSTEM_CALL,
    CAUSE_CODE, /* one of the program's own functions, with the runtime's that it calls */
};

struct running_part {
    enum running_cause cause;
    uint32_t subject; /* the string of the system call, or the view's function */
    uint64_t value;
    uint32_t own_node; /* the line of the program's own code that has most of it; or 0 */
    uint64_t own_value;
    uint32_t entry; /* the allocator's function that has most of it */
};

typedef VEC(struct running_part) running_part_list;

/* The greatest comes first. Time that has no sample, and so no place, is left out. */
running_part_list running_parts(const struct view *view, bool has_many_processes);
