/* Where the kernel sends no records of mappings, a walk has to be checked against /proc. */
#pragma once

#include "target/tasks.h"

enum maps_finding {
    MAPS_WERE_RIGHT,
    MAPS_WERE_BEHIND,  /* they are up to date now, so walk again */
    MAPS_HAVE_CHANGED, /* under the walk, and nothing tells which code the sample saw */
};

enum maps_finding fresh_maps_check(struct tasks *tasks, struct thread *thread,
                                   const struct walk *walk);
