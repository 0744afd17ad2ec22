/* The cycles of threads that waited for each other's locks, and never got out. */
#pragma once

#include "profile/profile.h"

typedef VEC(struct spr_deadlock) deadlock_list;

/* The threads of each cycle are together, and the cycles are numbered from 1. */
deadlock_list deadlocks_lasting(const struct profile *profile);

/* The number of threads in the cycle that begins at `first`. */
size_t deadlock_size(const deadlock_list *members, const struct spr_deadlock *first);
