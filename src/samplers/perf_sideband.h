/* Keeps threads, names and mappings up to date from the kernel's sideband records. */
#pragma once

#include "samplers/timer.h"

/* Takes a record that is no sample. */
void sideband_take(struct timer *timer, const struct perf_event_header *header, const uint8_t *body,
                   uint64_t time_ns);
