/* Puts perf events on the followed threads and on new CPUs, and keeps threads and mappings up to
 * date from the kernel's sideband records. It is the half of the perf sampler that knows no sample.
 */
#pragma once

#include "samplers/perf.h"

struct perf_sideband {
    const struct sampler *sampler; /* to report through */
    struct proc_host *host;
    struct perf_events events;
    bool has_missed_records;
};

/* Set the first two members, and zero the rest. Gives 0 or an errno. */
int sideband_open(struct perf_sideband *sideband, const struct perf_config *config);

/* Takes a record that is no sample. */
void sideband_take(struct perf_sideband *sideband, const struct perf_event_header *header,
                   const uint8_t *body, uint64_t time_ns);

/* Opens events for the CPUs that have come online. */
void sideband_follow_cpus(struct perf_sideband *sideband);

/* Learns from /proc what records would have told. */
void sideband_catch_up(struct perf_sideband *sideband);
