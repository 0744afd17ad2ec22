/* The start of each thread, with its parent. */
#include <pthread.h>

#include "base/glibc.h"
#include "preload/stand_in.h"
#include "runtime/events.h"
#include "runtime/quiet.h"

struct start {
    void *(*run)(void *);
    void *argument;
    pid_t parent;
};

static __attribute__((noinline)) struct start announce(struct start *held)
{
    struct start start = *held;
    emit_thread_start(start.parent, NULL);
    this_thread.quiet++;
    free(held);
    this_thread.quiet--;
    return start;
}

/* It ends with a jump, and so leaves no frame in the thread's stacks. */
static void *start_thread(void *held)
{
    struct start start = announce(held);
    return start.run(start.argument);
}

STAND_IN(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
         void *(*run)(void *), void *argument)
{
    struct start *start = NULL;
    if (wants(FEATURE_THREADS)) {
        QUIETLY();
        start = malloc(sizeof *start);
    }
    if (!start)
        return REAL(pthread_create)(thread, attributes, run, argument);
    *start = (struct start){.run = run, .argument = argument, .parent = current_tid()};
    int errnum = REAL(pthread_create)(thread, attributes, start_thread, start);
    if (errnum)
        free(start);
    return errnum;
}
