/* What the library keeps for each thread. It is one variable, since each further one would cost a
 * scope another load. */
#pragma once

#include "runtime/macros.h"

enum {
    /* A signal handler that interrupts an event uses a second thread writer. */
    WRITER_LEVELS = 2,
    LEVEL_MUTED = 16, /* added to the level of a thread whose events do not count */
    MAX_GIVEN_NAME = 64,
};

struct thread_state {
    struct thread_writer *writers[WRITER_LEVELS];
    struct ring_writer *fast_writer; /* of the first: where the last scope went, or NULL */
    uint32_t level;                  /* the number of writers that are claimed */
    uint32_t suspended;
    uintptr_t frames[WRITER_LEVELS]; /* where on the stack each was claimed */
    bool holds_lock;
    bool is_ending; /* its thread-specific data is being destroyed, or has been */
    bool is_aside;  /* see preload/aside.h */
    uint32_t quiet; /* the depth of quiet spans */
    uint32_t task_depth;
    uint32_t secure_depth; /* that of the outermost security task, or 0 */
    char name[MAX_GIVEN_NAME];
};

extern HIDDEN INITIAL_TLS struct thread_state this_thread;
