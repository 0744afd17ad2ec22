/* What the categories of event, and the events that sprof derives, are called. */
#pragma once

#include <stdbool.h>

#include <sprof/sprof.h>

enum {
    CATEGORY_COUNT = SPROF_CAT_DEBUG + 1, /* of those that a program can give */

    /* These occur only in traces. */
    CATEGORY_METADATA = CATEGORY_COUNT,
    CATEGORY_SAMPLE,
    CATEGORY_SAMPLED_WAIT,
    CATEGORY_KERNEL,
    CATEGORY_RUNNABLE,
    CATEGORY_COUNTER,
    CATEGORY_MARKER,
    CATEGORY_GAP,
};

extern const struct category {
    const char *name;
    const char *detail; /* what its detail is */
} categories[];

#define LIVE_BYTES_COUNTER "live bytes"
#define LIVE_HEAP_COUNTER "live heap bytes"
#define HEAP_BLOCK_NAME "heap block"
#define MEMORY_DUMP_NAME "memory dump"
#define NEVER_DESTROYED_NAME "never destroyed"
#define THREAD_START_NAME "thread start"

/* An object or an async span has two ends, which may come from two threads. They are paired in
 * order of time: objects by id, and spans by id and name. Either end ends what has that identity,
 * so an id that is used again ends what had it before. */
static inline bool phase_is_of_object(unsigned phase)
{
    return phase == SPROF_PHASE_CREATE || phase == SPROF_PHASE_DESTROY;
}

static inline bool phase_begins_pair(unsigned phase)
{
    return phase == SPROF_PHASE_CREATE || phase == SPROF_PHASE_ASYNC_BEGIN;
}
