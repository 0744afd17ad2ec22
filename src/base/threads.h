/* Threads, and waits that are timed by the monotonic clock. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/fatal.h"

/* Like an allocation, it ends sprof if it fails. */
static inline pthread_t thread_start(void *(*run)(void *), void *argument)
{
    /* The default follows `ulimit -s`, which may have been lowered for the program's sake. */
    const size_t stack_size = 8 << 20;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, run, argument) != 0)
        fatal_exit("cannot start a thread: out of memory, or of processes; raise ulimit -v or -u");
    pthread_attr_destroy(&attributes);
    return thread;
}

static inline void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* For a condition from condition_init. False once the deadline has passed. */
static inline bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock,
                                        uint64_t deadline_ns)
{
    struct timespec deadline = timespec_from_ns(deadline_ns);
    return pthread_cond_timedwait(condition, lock, &deadline) == 0;
}
