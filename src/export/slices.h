/* Merges each thread's consecutive samples into the nested slices of a flame chart. */
#pragma once

#include "profile/calls.h"

struct slice {
    uint64_t start_us, end_us;
    uint32_t thread;
    uint32_t function;                  /* 0 for the innermost slice, if that marks a state */
    const struct profile_sample *state; /* then, a sample in that state */
};

/* Gets a track's slices in order of start, parents first. False ends the pass. */
typedef bool slice_visitor(void *context, const struct slice *slice);

struct timeline {
    const struct view *view;
    struct call_tree tree;
    uint32_t *order;    /* the shown samples, by thread and then by time */
    size_t *first_of;   /* where each thread's begin in `order`; one more entry ends the last */
    uint32_t *track_of; /* by thread: 0, but for the stand-ins of a process, which count from 1 */
    /* By thread: the next with the same pid and tid, as after an exec; or 0. */
    uint32_t *next_on_track;
};

void timeline_init(struct timeline *timeline, const struct view *view);
void timeline_deinit(struct timeline *timeline);

/* What other tools know a thread by. They take 0 for the kernel's idle thread, or for none. */
uint64_t timeline_tid(const struct timeline *timeline, uint32_t thread);

/* With a `grain_ns`, a stack is held for at least that long, and shorter gaps are closed. False if
 * the visitor ended the pass. */
bool timeline_visit(const struct timeline *timeline, uint64_t grain_ns, slice_visitor *visit,
                    void *context);
