/* Frames whose site changes over time, as when a JIT uses an address again. A record with a time is
 * moved to a clone of its stack, whose frames have the sites of that time. The file's own frame is
 * left with no site, so that whatever has no time shows an address and never a wrong name. */
#pragma once

#include "base/vec.h"
#include "spr/format.h"

struct site_change {
    uint64_t start; /* the time from which it holds */
    uint32_t frame, site;
    uint32_t order; /* in the file; of two at one time, the later counts */
};

/* A zeroed one is empty. */
struct site_changes {
    VEC(struct site_change) changes;

    /* What it takes to undo the cloning */
    VEC(struct spr_frame_site) first_sites;
    VEC(uint32_t) origins;           /* of the cloned stacks */
    size_t frame_count, stack_count; /* the file's own, or 0 if nothing is to be undone */
};

struct profile;

void site_changes_add(struct site_changes *changes, const struct spr_site_change *record);

/* The first comes after each read, and the second before the next. The profile must not have sums.
 */
void site_changes_apply(struct profile *profile);
void site_changes_undo(struct profile *profile);

void site_changes_deinit(struct site_changes *changes);
