/* A program's own events in a trace. Spans lie on tracks beside the thread's samples. */
#pragma once

#include "export/event_plan.h"
#include "export/trace_out.h"

void trace_print_events(struct trace *trace, const struct event_plan *plan);
