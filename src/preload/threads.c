/* The start of each thread, with its parent. */
#include <pthread.h>
#include <threads.h>

#include "base/glibc.h"
#include "preload/stand_in.h"
#include "runtime/events.h"
#include "runtime/uplink.h"

enum {
    MAX_STARTING = 8192
};

/* They are not allocated, since a thread's first free would give it an arena. */
static struct start {
    _Atomic(void *) run; /* NULL while this is free */
    void *argument;
    pid_t parent;
} starts[MAX_STARTING];

/* NULL if the start is not to be told. */
static struct start *start_take(void *run, void *argument)
{
    if (!wants(FEATURE_THREADS))
        return NULL;
    for (struct start *start = starts; start < starts + MAX_STARTING && !uplink_is_cut(); start++) {
        if (start->run || !atomic_compare_exchange_strong(&start->run, &(void *){NULL}, run))
            continue;
        start->argument = argument;
        start->parent = current_tid();
        return start;
    }
    uplink_note(uplink_is_cut() ? LOSS_FILTERED : LOSS_NO_MEMORY);
    sink_count_loss(SINK_PROFILER);
    return NULL;
}

static void send_start(void *start)
{
    emit_thread_start(((struct start *)start)->parent, NULL);
}

struct entry {
    void *run, *argument;
};

static __attribute__((noinline)) struct entry announce(struct start *start)
{
    struct entry entry = {start->run, start->argument};
    send_aside(send_start, start);
    start->run = NULL;
    return entry;
}

/* These end with a jump, and so leave no frame in the thread's stacks. */
static void *start_thread(void *start)
{
    struct entry entry = announce(start);
    return ((void *(*)(void *))entry.run)(entry.argument);
}

static int start_c11_thread(void *start)
{
    struct entry entry = announce(start);
    return ((thrd_start_t)entry.run)(entry.argument);
}

STAND_IN(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
         void *(*run)(void *), void *argument)
{
    struct start *start = start_take(run, argument);
    if (!start)
        return REAL(pthread_create)(thread, attributes, run, argument);
    int errnum = REAL(pthread_create)(thread, attributes, start_thread, start);
    if (errnum)
        start->run = NULL;
    return errnum;
}

STAND_IN(int, thrd_create, thrd_t *thread, thrd_start_t run, void *argument)
{
    struct start *start = start_take(run, argument);
    if (!start)
        return REAL(thrd_create)(thread, run, argument);
    int result = REAL(thrd_create)(thread, start_c11_thread, start);
    if (result != thrd_success)
        start->run = NULL;
    return result;
}
