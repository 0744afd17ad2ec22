/* The events that can be sampled in place of the clock. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "base/error.h"

struct counter {
    char *name;
    struct perf_event_attr attributes; /* those that say what is counted, and in which modes */
    uint64_t period; /* events for each sample; or 0, for the kernel to keep to the rate */
};

/* Finds a counter by name, and checks that this machine has it and lets this user sample it. Call
 * counter_deinit either way. */
MUST_USE struct error *counter_init(struct counter *counter, const char *name, uint64_t period);
void counter_deinit(struct counter *counter);

/* Whether the kernel counts it, and not the CPU. */
static inline bool counter_is_software(const struct counter *counter)
{
    return counter->attributes.type == PERF_TYPE_SOFTWARE;
}
