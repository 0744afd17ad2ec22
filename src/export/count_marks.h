/* A counter's samples in a trace. They cover no span, so they cannot be slices. */
#pragma once

#include "export/slices.h"
#include "export/trace_out.h"

/* How many of a thread's samples must share a mark, for all to stay near `max_bytes`. */
size_t count_marks_stride(const struct timeline *timeline, size_t max_bytes);

/* Each mark is an instant, with its count and stack; and a value of its thread's total so far. */
void count_marks_print(struct trace *trace, const struct timeline *timeline, size_t stride);
