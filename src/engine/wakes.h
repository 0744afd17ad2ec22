/* Joins each wait that a poll has found with the wake-up that ends it. Polls find waits in
 * proportion to their length, so only the wake-ups that matter cost anything. */
#pragma once

#include "engine/engine.h"

struct watch;

/* A thread's waits that have not been handed over with their wakers yet. */
typedef VEC(struct woken_wait) wake_list;

/* For a thread that may be about to be found waiting, with the counts in its ledger. Call it before
 * its state is read, so that the wake-up cannot have come already. */
void wakes_expect(struct engine *engine, struct watch *watch);

/* For the wait that has then been found. */
void wakes_open(struct engine *engine, struct watch *watch);

void wakes_take(struct engine *engine, const struct raw_wake *raw);

/* For each sample that is handed over, with its final weight. */
void wakes_add_sample(struct watch *watch, const struct sample *sample);

/* Hands over the waits that have ended; with `is_last`, the one that goes on too. */
void wakes_flush(struct engine *engine, struct watch *watch, bool is_last);
