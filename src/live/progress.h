/* How far a recording has got, in the words that top and the monitor both use. */
#pragma once

#include "profile/rows.h"

enum stage {
    STAGE_RECORDING,
    STAGE_ENDED,
    STAGE_CUT_OFF, /* its process has gone, and did not end it */
};

/* "the recording has ended", "sampling is paused: delay"...; to be freed. `paused_for` is NULL
 * while sampling is on. */
char *progress_stage_text(enum stage stage, const char *paused_for);

/* Where the threads that have work to do wait, as the summary has it. */
struct live_waits {
    row_list rows;
    uint64_t waited_ns, whole_ns; /* of those threads */
};

/* A profile of a counter has none. */
struct live_waits live_waits_find(const struct view *view);

/* "waits: 62% of the working threads' time"; to be freed. */
char *live_waits_title(const struct live_waits *waits);

/* "read in load < main", with the callers that tell it from the other rows; to be freed. */
char *live_wait_text(const struct view *view, const struct row *row);

static inline void live_waits_deinit(struct live_waits *waits)
{
    vec_deinit(&waits->rows);
}
