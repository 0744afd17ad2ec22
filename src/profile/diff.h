/* The change from one profile to another, by the names of functions, or by their lines. */
#pragma once

#include "profile/calls.h"

enum side {
    BEFORE,
    AFTER,
};

struct change {
    const char *name, *module; /* belong to a profile */
    const char *file;          /* the name of its file, if that is part of what names it; or NULL */
    bool is_runtime;
    uint32_t line[2]; /* in a diff by line; 0 on a side that has no sample there */
    uint64_t self[2], total[2];
    uint64_t noise;  /* a change of its own time up to this proves nothing */
    bool is_flagged; /* it is more, and 1 % of the whole */
};

/* A function reached by one path in either profile. Parents come first; entry 0 is the root. */
struct changed_call {
    uint32_t parent, function; /* the function is a change's id */
    uint64_t self[2], total[2];
};

/* What a diff compares. */
struct diff_subject {
    const struct measure *measure;
    bool names_waiters;        /* a wait goes to the nearest function outside the runtime */
    bool skips_idle_and_joins; /* they only follow the length of the run */
    bool by_line;
};

struct diff {
    const struct view *views[2];
    struct diff_subject subject;
    struct change whole;
    double drift;               /* the share by which most functions have changed */
    VEC(struct change) changes; /* by id; entry 0 is the root's */
    VEC(uint32_t) order;        /* the ids of those with time, the greatest change first */
    VEC(struct changed_call) calls;
};

void diff_init(struct diff *diff, const struct view *before, const struct view *after,
               struct diff_subject subject);
void diff_deinit(struct diff *diff);

/* The two sides have the same. */
static inline const struct value_unit *diff_unit(const struct diff *diff)
{
    return &diff->views[BEFORE]->profile->unit;
}

static inline int64_t change_amount(const struct change *change)
{
    return (int64_t)(change->self[AFTER] - change->self[BEFORE]);
}

static inline uint64_t change_size(const struct change *change)
{
    return max_u64(change->self[BEFORE], change->self[AFTER]) -
           min_u64(change->self[BEFORE], change->self[AFTER]);
}

/* Whether a function whose own time changed in this way would be flagged. */
bool diff_is_significant(const struct diff *diff, const struct change *change);

/* A flagged function, or else the whole, that grew by more than this share of its time; or NULL. A
 * new function may be an old one renamed, so it counts only in the whole. */
const struct change *diff_find_growth(const struct diff *diff, double least_percent);

/* A diff of the views' measure, and then one of each kind that both keep apart. */
struct comparison {
    struct diff diffs[VALUE_KIND_COUNT];
    size_t count;
    const struct diff *leading; /* the first, unless another matters and has changed more */
};

/* Whether a diff of a kind that is kept apart has changed by enough to be shown. */
bool comparison_shows(const struct comparison *comparison, const struct diff *diff);

void comparison_init(struct comparison *comparison, const struct view *before,
                     const struct view *after, bool by_line);
void comparison_deinit(struct comparison *comparison);
