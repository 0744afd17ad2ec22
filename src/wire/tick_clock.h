/* Turns the times in a ring into CLOCK_MONOTONIC. It needs only libc. */
#pragma once

#include "wire/ring.h"

struct tick_clock {
    bool uses_ticks; /* for the rings' member of that name */
    uint64_t first_ticks, first_ns;
    uint64_t now_ticks, now_ns; /* as of the last update */
    int64_t ns_per_tick;        /* with TICK_FRACTION_BITS bits of fraction */
};

enum {
    TICK_FRACTION_BITS = 32
};

void tick_clock_init(struct tick_clock *clock);

/* Call before each reading of rings. */
void tick_clock_update(struct tick_clock *clock);

static inline uint64_t tick_clock_ns(const struct tick_clock *clock, uint64_t ticks)
{
    int64_t since = (int64_t)(ticks - clock->now_ticks);
    return clock->now_ns + (uint64_t)((__int128_t)since * clock->ns_per_tick >> TICK_FRACTION_BITS);
}

static inline uint64_t tick_clock_span_ns(const struct tick_clock *clock, uint64_t ticks)
{
    return (uint64_t)((__uint128_t)ticks * (uint64_t)clock->ns_per_tick >> TICK_FRACTION_BITS);
}

/* The time of the record that starts with `word`. */
static inline uint64_t tick_clock_time_of(const struct tick_clock *clock, uint64_t word)
{
    return tick_clock_ns(clock, ring_word_time(word, clock->now_ticks));
}
