/* How each category of event is shown. libsprof's own traces and sprof's agree through this. */
#pragma once

#include <sprof/sprof.h>

enum {
    CATEGORY_COUNT = SPROF_CAT_DEBUG + 1
};

extern const struct category {
    const char *name;
    const char *detail; /* what its detail is */
} categories[CATEGORY_COUNT];

#define LIVE_BYTES_COUNTER "live bytes"
#define MEMORY_DUMP_NAME "memory dump"
#define NEVER_DESTROYED_NAME "never destroyed"
#define THREAD_START_NAME "thread start"

/* What the id of an instant is. */
const char *instant_id_key(enum sprof_category category, const char *name);
