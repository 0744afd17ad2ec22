/* The parts of a trace that only chrome://tracing reads. */
#pragma once

#include "export/slices.h"
#include "export/trace_out.h"
#include "profile/events.h"

/* An even share of the samples, as events that refer to the stack frames. */
void catapult_print_samples(struct trace *trace, const struct timeline *timeline, size_t max_bytes);

/* A member of the trace's outermost object. */
void catapult_print_stack_frames(struct trace *trace, const struct timeline *timeline);

void catapult_print_dump(struct trace *trace, const struct chrome_event *event,
                         const struct event *dump);
