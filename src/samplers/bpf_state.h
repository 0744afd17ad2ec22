/* What the parts of the BPF sampler share. */
#pragma once

#include "samplers/bpf.h"
#include "samplers/bpf_interpreters.h"
#include "samplers/bpf_ring.h"
#include "samplers/cpu_ticks.h"
#include "samplers/timer.h"
#include "samplers/wake_causes.h"

enum {
    MOST_SAMPLES_IN_RUN = 512
};

struct bpf_sampler {
    struct timer timer; /* its rings bring only sideband records */
    struct bpf_programs *programs;
    struct cpu_ticks ticks;
    struct bpf_ring ring;
    size_t watched_rings; /* of the timer's */
    struct wake_causes wake_causes;
    struct bpf_interpreters interpreters;
    uint64_t lost_ticks; /* that have been reported */

    /* Samples that are yet to be delivered, and what they point to outside the ring. */
    size_t run_count;
    struct raw_sample run[MOST_SAMPLES_IN_RUN];
    struct stopped_thread threads[MOST_SAMPLES_IN_RUN];
    struct stack_copy copies[MOST_SAMPLES_IN_RUN];
    struct stack_buffer pages; /* of the last of them, if its stack came in pages */
};

/* bpf_records.c: for struct timer_hooks */
uint64_t bpf_read_records(struct timer *timer, uint64_t until_ns);
