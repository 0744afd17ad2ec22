#include "preload/heap_sampler.h"

#include "arch/ticks.h"
#include "base/numbers.h"

enum {
    MOST_DOUBLINGS = 8,
    MOST_ROUND_BYTES = 256 << 10, /* one pick can put a peak or a leak this far out */
    /* A stratum's rounds double in length after this many. Its last round, which may be cut short,
     * is then at most 3 % of it, and that is the only error where its allocations are all alike. */
    UNIFORM_ROUNDS_PER_DOUBLING = 32,
    VARIED_ROUNDS_PER_DOUBLING = 128,
    /* Sites that share a stratum need many more picks, so its rounds grow no longer than the usual
     * length. That rises by one after this many rounds in the process. Picks then grow with the
     * square root of the allocations: both the error and the share of time that they take fall. */
    ROUNDS_PER_STEP = 512,
    /* Rounds shorter than usual would be dear in a program with thousands of strata. So the least
     * length doubles after this many of them in the process. */
    SHORT_ROUNDS_PER_DOUBLING = 2048,
};

static _Atomic uint64_t all_rounds, short_rounds;

static uint64_t next_random(struct heap_sampler *sampler)
{
    uint64_t state = sampler->random ? sampler->random : arch_ticks();
    sampler->random = state * 6364136223846793005U + 1442695040888963407U;
    return sampler->random >> 32;
}

static uint64_t doubled(uint64_t times)
{
    return times < MOST_DOUBLINGS ? 1U << times : UINT8_MAX;
}

static uint64_t round_length(const struct stratum *stratum, uint64_t usual)
{
    bool is_uniform = !stratum->stacks_differ && !stratum->sizes_differ;
    uint64_t per_doubling = is_uniform ? UNIFORM_ROUNDS_PER_DOUBLING : VARIED_ROUNDS_PER_DOUBLING;
    uint64_t own = doubled(stratum->rounds / per_doubling);
    uint64_t least = min_u64(doubled(RELAXED(short_rounds) / SHORT_ROUNDS_PER_DOUBLING), usual);
    return max_u64(stratum->stacks_differ ? min_u64(own, usual) : own, least);
}

void heap_sampler_begin_round(struct heap_sampler *sampler, struct stratum *stratum, size_t size)
{
    uint64_t usual = min_u64(1 + all_rounds++ / ROUNDS_PER_STEP, UINT8_MAX);
    uint64_t length = round_length(stratum, usual);
    if (length < usual)
        short_rounds++;
    length = min_u64(length, 1 + MOST_ROUND_BYTES / max_u64(size, 1));
    if (stratum->rounds < UINT16_MAX)
        stratum->rounds++;
    stratum->length = stratum->left = (uint8_t)length;
    stratum->pick = (uint8_t)(1 + (next_random(sampler) * length >> 32));
}

void stratum_note_pick(struct stratum *stratum, const struct stack_sample *stack, size_t size)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < stack->count; i++)
        hash = (hash ^ (uintptr_t)stack->frames[i]) * HEAP_HASH_MIXER;
    uint16_t stack_hash = (uint16_t)(hash >> 48 | 1);
    if (!stratum->stack) {
        stratum->stack = stack_hash;
        stratum->size = (uint16_t)size;
    }
    if (stratum->stack != stack_hash)
        stratum->stacks_differ = true;
    if (stratum->size != (uint16_t)size)
        stratum->sizes_differ = true;
}
