#pragma once

#include "base/numbers.h"

/* Looks at a thread are samples of its state, and each stands for the time since the one before.
 * The scheduler's counts say how much there really was. A budget holds what they have counted and
 * no sample has claimed, so that samples are unbiased and never add up to more than the truth. */
struct time_budget {
    uint64_t counted_ns, unclaimed_ns;
};

/* Adds what the scheduler has counted, and claims up to `span_ns` of it. */
static inline uint64_t budget_claim(struct time_budget *budget, uint64_t counted_ns,
                                    uint64_t span_ns, uint64_t carry_limit_ns)
{
    uint64_t available_ns = budget->unclaimed_ns + excess(counted_ns, budget->counted_ns);
    uint64_t claimed_ns = min_u64(available_ns, span_ns);
    budget->counted_ns = max_u64(counted_ns, budget->counted_ns);
    budget->unclaimed_ns = min_u64(available_ns - claimed_ns, carry_limit_ns);
    return claimed_ns;
}
