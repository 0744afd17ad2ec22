/* What the parts of the ptrace sampler share. Nothing else includes this. */
#pragma once

#include "samplers/ptrace.h"
#include "samplers/stop.h"
#include "samplers/transfers.h"

enum {
    COST_FACTOR = 10 /* large copies and preemptions take a tenth of a thread's time at most */
};

struct tracee {
    bool was_missed; /* sprof came too late to preempt it, and has had no sample of it since */
    uint64_t requested_ns;
    uint64_t slices; /* at that time, if the request asks whether it was queued; or 0 */
    uint64_t stops;
    bool is_past_fork, had_large_copy;
    unsigned refusals; /* seizes denied in a row */
};

/* Copied from a stopped thread, and not passed on yet. */
struct capture {
    struct thread *thread;
    struct stopped_thread state;
    struct stack_buffer stack;
    struct interpreted_buffer interpreted;
    uint64_t time_ns;
    enum shortfall shortfall;
    bool did_exec, was_queued, is_interpreted;
};

struct ptrace_sampler {
    struct sampler base;
    struct proc_host *host;
    struct children *children;
    uint64_t collected_ns;
    uint64_t quickest_read_ns; /* of a thread's counts, before a stop; 0 until there is one */
    struct stopper stopper;
    struct stack_buffer presumed_stack;
    struct interpreted_buffer presumed_frames;
    VEC(struct capture) captures;
    size_t capture_count; /* those in use; the rest keep their buffers */
};

struct tracee *tracee_of(struct thread *thread);

/* ptrace_requests.c */
enum request_outcome ptrace_request(struct sampler *base, const struct sample_request *request);

/* ptrace_captures.c: answers the stops that have come, and passes their samples on. */
void ptrace_serve(struct ptrace_sampler *sampler);
