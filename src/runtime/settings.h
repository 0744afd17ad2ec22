/* What the program has asked to have recorded. Any thread may read it at any time. */
#pragma once

#include "runtime/thread_state.h"

enum {
    MAX_GLOB = 256
};

struct settings {
    _Alignas(64) atomic_bool disabled; /* no busy variable shares the cache line */
    atomic_bool with_stacks;
    _Atomic uint64_t min_wait_ns, min_object_size, least_min_object_size;
    _Atomic size_t capture_size;
    _Atomic char stack_glob[MAX_GLOB];
    const void *unseen_module; /* its frames are left out of stacks */
    /* Code from `false_root` up to `root_twin` is unwound as if it were at the twin. */
    const char *false_root, *root_twin;
    char process_name[MAX_GIVEN_NAME]; /* this alone needs the lock */
};

extern HIDDEN struct settings settings;

ALWAYS_INLINE bool thread_records(void)
{
    return !RELAXED(settings.disabled) && !this_thread.suspended;
}
