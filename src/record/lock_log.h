/* Writes the waits for locks. A poll sees who holds a lock, but how long the wait was, and where
 * the holder was meanwhile, are known only from the two threads' samples, which come later. So this
 * keeps the last seconds of all three, and puts them together. Ids and times are the file's. */
#pragma once

#include "record/holder_history.h"
#include "spr/builder.h"

/* What one poll saw of a wait. The hold has no stack yet, and is running if it was not waiting. */
struct sighting {
    uint64_t time_ns;
    uint32_t thread, stack;
    struct spr_hold hold;
    uint64_t holder_slices; /* of a holder that waits: how many times it has got a CPU */
};

struct lock_log *lock_log_create(struct spr_writer *writer, uint64_t period_ns);

/* Writes what is left. */
void lock_log_destroy(struct lock_log *log);

/* A wait needs one at its start, and one more whenever the holder may have changed. */
void lock_log_take_sighting(struct lock_log *log, const struct sighting *sighting);

/* For each new wait of a thread that has lately held a lock. */
void lock_log_take_holder_wait(struct lock_log *log, uint32_t thread, struct holder_wait wait);

/* For every sample that is written. */
void lock_log_take_sample(struct lock_log *log, const struct spr_sample *sample);

/* Writes the waits whose samples must all have come by now. */
void lock_log_flush(struct lock_log *log, uint64_t now_ns);
