/* Turns the signals that sprof gets into events. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct signal_event {
    enum {
        SIGNAL_CHILD,
        SIGNAL_INTERRUPT, /* a key on the terminal, which a launched program gets too */
        SIGNAL_END,       /* a request to end, sent to sprof */
        SIGNAL_FORWARD,   /* meant for the program */
        SIGNAL_SUSPEND,
    } kind;
    int number;
    pid_t sender; /* or 0 */
};

/* Blocks them all, in this thread and those that it starts, and gives a descriptor to poll. */
MUST_USE struct error *signals_open(int *fd);

/* False if none is pending. */
bool signals_next(int fd, struct signal_event *event);

/* Stops sprof as the signal would have, and returns when it is continued. */
void signals_suspend(int number);

/* From now on, SIGINT and SIGTERM end sprof. Those that have come so far were for the recording. */
void signals_release(void);
