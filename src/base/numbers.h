/* Small arithmetic on 64-bit numbers. */
#pragma once

#include <stdint.h>

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline int64_t min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t clamp_i64(int64_t value, int64_t least, int64_t most)
{
    return min_i64(max_i64(value, least), most);
}

/* a - b, or 0 if b is the greater. */
static inline uint64_t saturating_sub(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* Not inline: gcc 8 refuses such a body in a file that is built without vector registers. */
double percent(uint64_t part, uint64_t whole);

/* The next number in [0, bound) of the sequence that `state` seeds. Not for secrets. */
static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint64_t)(((__uint128_t)*state * bound) >> 64);
}
