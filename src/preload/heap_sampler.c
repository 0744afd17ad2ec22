#include "preload/heap_sampler.h"

#include "arch/ticks.h"
#include "base/numbers.h"

enum {
    /* The usual round is one longer after this many, so that stacks grow with the square root of
     * the allocations: both the error and the share of time that stacks take fall as a program
     * runs. */
    ROUNDS_PER_STEP = 1024,
    /* A young stratum has shorter rounds, which double after this many. Its last round, which may
     * be cut short, is then at most 3 % of it. */
    ROUNDS_PER_DOUBLING = 32,
    /* That would be dear in a program with thousands of strata. So the least length doubles after
     * this many short rounds in the whole process. */
    SHORT_ROUNDS_PER_DOUBLING = 4096,
};

static _Atomic uint64_t usual_rounds, short_rounds;

static uint64_t next_random(struct heap_sampler *sampler)
{
    uint64_t state = sampler->random ? sampler->random : arch_ticks();
    sampler->random = state * 6364136223846793005U + 1442695040888963407U;
    return sampler->random >> 32;
}

void heap_sampler_begin_round(struct heap_sampler *sampler, struct stratum *stratum)
{
    uint64_t short_count = RELAXED(short_rounds);
    uint64_t usual =
        min_u64(1 + (RELAXED(usual_rounds) + short_count) / ROUNDS_PER_STEP, UINT8_MAX);
    uint64_t doublings =
        max_u64(stratum->rounds / ROUNDS_PER_DOUBLING, short_count / SHORT_ROUNDS_PER_DOUBLING);
    bool is_short = stratum->rounds < UINT8_MAX && doublings < 8 && 1U << doublings < usual;
    atomic_fetch_add_explicit(is_short ? &short_rounds : &usual_rounds, 1, memory_order_relaxed);
    stratum->rounds += stratum->rounds < UINT8_MAX;
    stratum->length = stratum->left = (uint8_t)(is_short ? 1U << doublings : usual);
    stratum->pick = (uint8_t)(1 + (next_random(sampler) * stratum->length >> 32));
}
