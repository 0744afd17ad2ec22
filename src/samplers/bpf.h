/* Samples running threads from a BPF program, at a tick of each CPU, and learns what ends their
 * waits. */
#pragma once

#include "samplers/bpf_programs.h"
#include "samplers/perf_events.h"
#include "samplers/sampler.h"
#include "target/proc_host.h"

/* The size of ring to load the programs with. */
size_t bpf_sampler_ring_bytes(uint64_t period_ns);

/* It takes `programs`, and borrows `host`. `config` has no size of stack. The error is a cause and
 * its remedy. */
MUST_USE struct error *bpf_sampler_create(struct proc_host *host, struct bpf_programs *programs,
                                          const struct perf_config *config,
                                          struct sampler **sampler);
