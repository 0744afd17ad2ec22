/* Decides which of a program's events fit in a trace: the longest spans, and an even share of the
 * rest. */
#pragma once

#include "export/export.h"

struct event_plan {
    uint64_t least_ns; /* shorter spans are left out */
    uint64_t stride;   /* of other events, one in this many is kept */
    size_t bytes;
};

struct event_plan trace_plan_events(const struct view *view, enum trace_dialect dialect,
                                    size_t max_bytes);
