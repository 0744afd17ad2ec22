/* Waiting slows a program down where it holds up a thread that has work to do. A thread that hardly
 * ever runs is a spare one in a pool, or only waits for the others, unless it is a lock that keeps
 * it from running. */
#pragma once

#include "profile/view.h"

struct workers {
    bool *marks; /* by thread id */
    size_t count;
    struct values time;
    bool any_is_locked_out;
    size_t other_count; /* of the rest, those that waited */
    uint64_t other_wait_ns;
};

struct workers workers_find(const struct view *view);

static inline void workers_deinit(struct workers *workers)
{
    free(workers->marks);
}
