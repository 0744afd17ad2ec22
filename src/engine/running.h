/* Asks for samples of running threads, and gives each its first weight. */
#pragma once

#include "engine/watch.h"

/* Whether the thread may be in a stop of sprof's making. */
bool running_is_held(const struct engine *engine, const struct watch *watch, uint64_t now_ns);

/* Whether any of the thread's running time is now to be sampled by stops. */
bool running_wants_stops(const struct engine *engine, const struct watch *watch);

/* For a thread that a poll has found running. */
void running_poll(struct engine *engine, struct watch *watch, uint64_t now_ns);

struct displacement {
    uint64_t interval_ns; /* the mean time between two visits to that CPU */
    bool is_running;      /* it has not begun to wait since */
    bool is_late;         /* so the thread may have chosen the moment */
};

/* For a thread that ran until sprof took its CPU, a moment ago. */
void running_take_displaced(struct engine *engine, struct watch *watch,
                            struct displacement displacement);

void running_take(struct engine *engine, const struct sampler *from, const struct raw_sample *raw);
