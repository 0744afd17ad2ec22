/* Whether the mappings that a walk has used were those of its sample's moment. */
#pragma once

#include "target/tasks.h"

enum maps_finding {
    MAPS_WERE_RIGHT,
    MAPS_WERE_BEHIND,  /* they are up to date now, so walk again */
    MAPS_HAVE_CHANGED, /* under the walk, and nothing tells which code the sample saw */
};

/* Where the kernel sends no records of mappings, a walk has to be checked against /proc. */
enum maps_finding fresh_maps_check(struct tasks *tasks, struct thread *thread,
                                   const struct walk *walk);

/* Whether a library in the walk may have been swapped for another between the sample and the time
 * for which the mappings are known. Those differ much only if sprof was kept from its CPU. */
bool fresh_maps_are_in_doubt(const struct address_space *space, const struct walk *walk,
                             uint64_t sample_ns, uint64_t known_ns);
