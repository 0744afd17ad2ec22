/* Buckets for durations, in order, each narrower than 1 % of its values. */
#pragma once

#include <stdint.h>

enum {
    BUCKET_BITS = 7,
    BUCKET_COUNT = (65 - BUCKET_BITS) << BUCKET_BITS,
};

static inline uint32_t bucket_of(uint64_t value)
{
    int shift = 63 - __builtin_clzll(value | 1 << BUCKET_BITS) - BUCKET_BITS;
    return (uint32_t)(((uint64_t)shift << BUCKET_BITS) + (value >> shift));
}

/* The least value in a bucket. */
static inline uint64_t bucket_start(uint32_t bucket)
{
    uint32_t shift = bucket >> BUCKET_BITS ? (bucket >> BUCKET_BITS) - 1 : 0;
    return (uint64_t)(bucket - (shift << BUCKET_BITS)) << shift;
}
