/* A trace's arrows, from each followed thread that ended a wait to the thread that it woke. */
#pragma once

#include "export/trace_out.h"

struct flow_plan {
    uint64_t least_ns; /* shorter waits get no arrow */
    size_t bytes;
};

struct flow_plan flows_plan(const struct view *view, size_t max_bytes);
void flows_print(struct trace *trace, const struct flow_plan *plan);
