/* Decides when to ask for a stop of a running thread. */
#pragma once

#include "engine/watch.h"

/* Whether the thread may be in a stop of sprof's making. */
bool requests_hold(const struct engine *engine, const struct watch *watch, uint64_t now_ns);

/* Whether any of the thread's running time is now to be sampled by stops. */
bool requests_are_wanted(const struct engine *engine, const struct watch *watch);

/* For a thread that a poll has found running. */
void requests_see_running(struct engine *engine, struct watch *watch, uint64_t now_ns);

struct displacement {
    uint64_t interval_ns; /* the mean time between two visits to that CPU */
    bool is_running;      /* it has not begun to wait since */
    bool leans;           /* the thread or the scheduler may have chosen the moment */
};

/* For a thread that ran until sprof took its CPU, a moment ago. */
void requests_see_displaced(struct engine *engine, struct watch *watch,
                            struct displacement displacement);
