/* Whether the mappings that a walk has used were those of its sample's moment. */
#pragma once

#include "samplers/sampler.h"
#include "target/tasks.h"

enum maps_finding {
    MAPS_WERE_RIGHT,
    MAPS_WERE_BEHIND,  /* they are up to date now, so walk again */
    MAPS_HAVE_CHANGED, /* under the walk, and nothing tells which code the sample saw */
};

/* Where the kernel sends no records of mappings, a walk has to be checked against /proc. */
enum maps_finding fresh_maps_check(struct tasks *tasks, struct thread *thread,
                                   const struct walk *walk);

/* Whether the walk has passed through a library that may have been another one at that moment. */
bool fresh_maps_are_in_doubt(const struct raw_sample *sample, const struct walk *walk);
