/* Asks libpfm4 what a counter's name means on this CPU. */
#pragma once

#include "base/error.h"

struct perf_event_attr;

/* Sets the attributes that say what is counted, and in which modes. Set their size first,
 * since libpfm has a definition of its own. */
MUST_USE struct error *pfm_encode(const char *name, struct perf_event_attr *attributes);
