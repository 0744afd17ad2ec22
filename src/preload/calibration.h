/* Measures what the hooks cost in this process, by tracing a function that does nothing. */
#pragma once

#include "wire/calls.h"

/* Sets the cost of that kind of hook, unless it is known. Call in a quiet span, which keeps signal
 * handlers away from the table that stands in for the thread's own. */
void calibrate(enum call_kind kind, bool uses_ticks);
