/* What a ptrace stop can do to a thread: avoided where that can be seen coming, and learnt from
 * where it cannot. A zeroed caution suits a thread of which nothing is known. */
#pragma once

#include "samplers/sampler.h"

struct caution {
    /* No stop before this time. If the thread `is_only_woken` inside a call, real work ends it. */
    uint64_t hold_off_until_ns;
    bool is_only_woken;

    unsigned wary_samples;  /* so many more are preceded by a watch for a long write */
    uint64_t blocked_write; /* 1 + its count of finished writes when seen blocked in a long one */
    uint64_t cuts;          /* rises with each write that a stop cut short */
    uint64_t restarts;      /* stops in a row that restarted a call */
    uint64_t restarted_sp;
};

void caution_hold_off(struct caution *caution, uint64_t until_ns);

/* SAMPLE_COMES if the thread may be stopped, and otherwise why not. It may watch the thread for a
 * moment. */
enum request_outcome caution_examine(struct caution *caution, struct host *host,
                                     const struct sample_request *request);

void caution_learn_from_wait(struct caution *caution, const struct thread *thread,
                             const struct blocked_call *call);

/* True if the stop made a call move fewer bytes than it was asked to. */
bool caution_learn_from_stop(struct caution *caution, pid_t tid, const struct stopped_thread *state,
                             uint64_t time_ns, uint64_t period_ns);
