/* Chooses the small allocations that get a stack.
 *
 * A thread sorts its allocations into strata, by what tells sites apart at no cost: the caller, the
 * depth of the stack, and the size's power of two. Each stratum's allocations are cut into rounds.
 * One of each round is picked at random, and weighs as many as the round is long. A round's length
 * is fixed before it begins, so every sum of weights is unbiased. Rounds start at a length of one
 * and grow, so that a rare site is counted as well as a busy one. They grow fastest where all the
 * picks have been alike. */
#pragma once

#include "runtime/macros.h"
#include "runtime/stack.h"

#define HEAP_HASH_MIXER 0x9e3779b97f4a7c15U

enum {
    STRATUM_BITS = 12,
    STRATUM_PROBES = 4, /* a key that finds no room shares the last of them */
};

struct stratum {
    uint16_t key;         /* 0 while it is unused */
    uint16_t rounds;      /* so far, up to UINT16_MAX */
    uint16_t stack, size; /* hashes of the first pick's; 0 before it */
    uint8_t length;       /* of the round */
    uint8_t left;         /* allocations to come in it */
    uint8_t pick;         /* what `left` is at the chosen one */
    bool stacks_differ : 1, sizes_differ : 1;
};

/* Zeroed, it is ready. One thread uses it at a time. */
struct heap_sampler {
    uint64_t random;
    struct stratum strata[(1 << STRATUM_BITS) + STRATUM_PROBES];
};

void heap_sampler_begin_round(struct heap_sampler *sampler, struct stratum *stratum, size_t size);

/* Tells it what a chosen allocation turned out to be. */
void stratum_note_pick(struct stratum *stratum, const struct stack_sample *stack, size_t size);

ALWAYS_INLINE struct stratum *heap_sampler_find(struct heap_sampler *sampler, uint64_t hash)
{
    uint16_t key = (uint16_t)(hash >> 32 | 1);
    struct stratum *stratum = &sampler->strata[hash >> (64 - STRATUM_BITS)];
    for (int probes = 1; probes < STRATUM_PROBES && stratum->key && stratum->key != key; probes++)
        stratum++;
    if (!stratum->key)
        stratum->key = key;
    return stratum;
}

/* NULL unless the allocation is chosen. It then stands for the `length` of this stratum. */
ALWAYS_INLINE struct stratum *heap_sampler_choose(struct heap_sampler *sampler, const void *caller,
                                                  uintptr_t frame, size_t size)
{
    uint64_t size_class = (uint64_t)__builtin_clzll(size | 1);
    uint64_t hash =
        ((uintptr_t)caller * HEAP_HASH_MIXER ^ (frame << 6 | size_class)) * HEAP_HASH_MIXER;
    struct stratum *stratum = heap_sampler_find(sampler, hash);
    if (UNLIKELY(!stratum->left))
        heap_sampler_begin_round(sampler, stratum, size);
    return stratum->left-- == stratum->pick ? stratum : NULL;
}
