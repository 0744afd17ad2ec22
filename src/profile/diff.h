/* The change from one profile to another, by the names of functions. */
#pragma once

#include "profile/calls.h"

enum side {
    BEFORE,
    AFTER,
};

struct change {
    const char *name, *module; /* belong to a profile */
    uint64_t self_ns[2], total_ns[2];
    uint64_t noise_ns; /* a change of its own time up to this proves nothing */
    bool is_flagged;   /* it is more, and 1 % of the whole */
};

/* A function reached by one path in either profile. Parents come first; entry 0 is the root. */
struct changed_call {
    uint32_t parent, function; /* the function is a change's id */
    uint64_t self_ns[2], total_ns[2];
};

struct diff {
    const struct view *views[2];
    struct change whole;
    VEC(struct change) changes; /* by id; entry 0 is the root's */
    VEC(uint32_t) order;        /* the ids of those with time, the greatest change first */
    VEC(struct changed_call) calls;
};

void diff_init(struct diff *diff, const struct view *before, const struct view *after);
void diff_deinit(struct diff *diff);

static inline int64_t change_ns(const struct change *change)
{
    return (int64_t)(change->self_ns[AFTER] - change->self_ns[BEFORE]);
}

/* A flagged function, or else the whole, that grew by more than this share of its time; or NULL. A
 * new function may be an old one renamed, so it counts only in the whole. */
const struct change *diff_find_growth(const struct diff *diff, double least_percent);
