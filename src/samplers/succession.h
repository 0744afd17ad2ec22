/* Loads the BPF programs on a thread of its own, while a program that was launched is already being
 * sampled through perf events. A program that ends at once never pays for the loading. */
#pragma once

#include "samplers/bpf.h"

/* `host`, and the counter in `config`, are borrowed. */
struct succession *succession_create(struct proc_host *host, const struct perf_config *config);

/* Call at every tick. Once, it gives a BPF sampler, unless that has failed; otherwise NULL. */
struct sampler *succession_poll(struct succession *succession, uint64_t running_ns);

/* NULL is ignored. */
void succession_destroy(struct succession *succession);
