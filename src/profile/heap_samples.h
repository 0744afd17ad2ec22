/* --heap: makes a loaded profile one of allocations, as if it had been recorded with a counter. */
#pragma once

#include "profile/profile.h"

/* Replaces its samples and its unit, by `filter->heap` within the filter's time. It fails if there
 * are no allocations with stacks. The profile must not be read on afterwards. */
MUST_USE struct error *profile_take_heap(struct profile *profile, const struct filter *filter);
