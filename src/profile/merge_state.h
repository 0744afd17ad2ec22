/* What the two parts of a merge share. */
#pragma once

#include "base/intern.h"
#include "profile/merge.h"

struct merger {
    struct spr_writer *writer;
    struct intern_table known[SPR_TYPE_COUNT]; /* a record's number here is its id in the file */
    VEC(struct spr_sample) samples;
    VEC(struct spr_calls) calls;
    struct spr_run run;
    struct spr_totals totals;
    struct spr_event_totals event_totals;
    double period_sum_ns;
    uint64_t sample_count, file_count, unfinished_count, duration_ns;
    uint32_t track_count;
};

/* One input, and the output's ids for its records. */
struct merge_input {
    struct merger *merger;
    const struct profile *profile;
    uint32_t *ids[SPR_TYPE_COUNT];
};

/* The id of a record whose fields already hold the output's ids. It is written the first time. */
uint32_t merger_intern(struct merger *merger, const struct spr_record *record);
uint32_t merged_string(const struct merge_input *input, uint64_t string);

/* merge_events.c: they are copied, each file's after those of the one before. */
void merge_events(const struct merge_input *input);
