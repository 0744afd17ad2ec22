/* Joins each wait that a poll has found with the wake-up that ends it. Polls find waits in
 * proportion to their length, so only the wake-ups that matter cost anything. */
#pragma once

#include "engine/engine.h"

struct watch;

/* A wait that has not been handed over with its waker yet. */
struct open_wake {
    struct woken_wait woken;
    uint64_t found_ns;
    uint64_t futex; /* the address that it waits on, or 0 */
};

typedef VEC(struct open_wake) wake_list;

/* For a thread that may be about to be found waiting, with the counts in its ledger. Call it before
 * its state is read, so that the wake-up cannot have come already. */
void wakes_expect(struct engine *engine, struct watch *watch);

/* For the wait that has then been found. */
void wakes_open(struct engine *engine, struct watch *watch, const struct blocked_call *call);

void wakes_take(struct engine *engine, const struct raw_wake *raw);

/* For each sample that is handed over, with its final weight. */
void wakes_add_sample(struct watch *watch, const struct sample *sample);

/* Hands over the waits that have ended; with `is_last`, the one that goes on too. */
void wakes_flush(struct engine *engine, struct watch *watch, bool is_last);
