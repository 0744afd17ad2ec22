/* Spans in which no signal handler runs and no cancellation acts, and which keep errno. The
 * library's one lock is held only in such a span. Both may nest. Once the link is cut,
 * signals cannot be blocked; but then no handler takes the lock. */
#pragma once

#include <signal.h>

#include "runtime/thread_state.h"

struct quiet {
    sigset_t blocked;
    int cancellation, errnum;
    bool locks, blocks;
};

struct quiet quiet_begin(bool locks);
void quiet_end(const struct quiet *quiet);

/* These last to the end of the block. */
#define QUIETLY()                                                                                  \
    CLEANUP(quiet_end) __attribute__((unused)) struct quiet quiet_ = quiet_begin(false)
#define LOCKED() CLEANUP(quiet_end) __attribute__((unused)) struct quiet locked_ = quiet_begin(true)
