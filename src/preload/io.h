/* Reads, writes and flushes. */
#pragma once

#include "base/clock.h"
#include "preload/stand_in.h"

/* For a call that has just returned. It keeps errno. */
void io_report(enum sprof_category category, const char *name, int fd, ssize_t size,
               uint64_t start_ns, const void *caller);

/* The body of a stand-in. `size` may use `result`. */
#define TIMED_WITH_SIZE(category, name, fd, call, size)                                            \
    if (!wants(FEATURE_IO))                                                                        \
        return call;                                                                               \
    uint64_t start_ns = clock_now_ns();                                                            \
    __auto_type result = call;                                                                     \
    io_report(SPROF_CAT_##category, name, fd, size, start_ns, CALLER);                             \
    return result
#define TIMED(category, name, fd, call) TIMED_WITH_SIZE(category, name, fd, call, result)
