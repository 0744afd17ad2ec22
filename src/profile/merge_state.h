/* What the parts of a merge share. */
#pragma once

#include "profile/merge.h"
#include "spr/builder.h"

struct merged_locks {
    struct intern_table keys, wait_keys, cycle_keys;
    VEC(struct spr_lock_wait) waits;
    VEC(struct spr_deadlock) deadlocks;
};

struct merger {
    struct spr_builder builder;
    struct intern_table process_keys, thread_keys, sample_keys, call_keys, wake_keys;
    VEC(struct spr_sample) samples;
    VEC(struct spr_calls) calls;
    VEC(struct spr_wake) wakes;
    struct merged_locks locks;
    struct spr_run run;
    struct spr_totals totals;
    struct spr_event_totals event_totals;
    double period_sum_ns;
    uint64_t sample_count, file_count, unfinished_count, duration_ns;
    uint32_t track_count;
    uint32_t unit; /* a counter's name, or 0 */
};

/* One input, and the output's ids for its records. */
struct merge_input {
    struct merger *merger;
    const struct profile *profile;
    uint32_t *ids[SPR_TYPE_COUNT];
};

/* The output's id for one of the input's strings. */
uint32_t merged_string(const struct merge_input *input, uint64_t string);

/* merge_events.c: they are copied, each file's after those of the one before. */
void merge_events(const struct merge_input *input);

/* merge_locks.c: the second writes the sums, after the run. */
void merge_locks(struct merge_input *input);
void merge_locks_finish(struct merger *merger);

/* merge_wakes.c: likewise. */
void merge_wakes(const struct merge_input *input);
void merge_wakes_finish(struct merger *merger);
