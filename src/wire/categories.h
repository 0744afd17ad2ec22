/* How each category of event is shown. libsprof's own traces and sprof's agree through this. */
#pragma once

#include <sprof/sprof.h>

enum {
    CATEGORY_COUNT = SPROF_CAT_DEBUG + 1,
    /* A thread's extra tracks in a trace have tids with bits above those of any real one. */
    TRACK_SHIFT = 22,
};

extern const struct category {
    const char *name;
    const char *detail; /* what its detail is */
} categories[CATEGORY_COUNT];

#define LIVE_BYTES_COUNTER "live bytes"
#define LIVE_HEAP_COUNTER "live heap bytes"
#define HEAP_BLOCK_NAME "heap block"
#define MEMORY_DUMP_NAME "memory dump"
#define NEVER_DESTROYED_NAME "never destroyed"
#define THREAD_START_NAME "thread start"

/* What the id of an instant is. */
const char *instant_id_key(enum sprof_category category, const char *name);
