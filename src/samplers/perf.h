/* Samples running threads with perf events: the kernel copies registers and stack on a timer. */
#pragma once

#include "samplers/perf_events.h"
#include "samplers/sampler.h"
#include "target/proc_host.h"

/* Opens events on every followed thread. Gives 0 or an errno. `host` is borrowed. */
int perf_sampler_create(struct proc_host *host, const struct perf_config *config,
                        struct sampler **sampler);

/* Whether its buffers are small for want of locked memory. */
bool perf_sampler_is_cramped(const struct sampler *sampler);

/* How long one busy CPU takes to fill its buffer. */
uint64_t perf_sampler_fill_time_ns(const struct sampler *sampler);
