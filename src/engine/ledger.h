/* One thread's time, and how much of it samples have claimed.
 *
 * A poll is a sample of the thread's state, and stands for the time since the poll before. The
 * scheduler's counts say how much there really was. A budget holds what they have counted and no
 * sample has claimed, so that samples are unbiased and never add up to more than the truth. */
#pragma once

#include "target/procfs.h"

struct time_budget {
    uint64_t counted_ns, unclaimed_ns;
};

struct ledger {
    struct sched_times times; /* as last read */
    struct time_budget running, waiting;
    uint64_t running_from_ns, waiting_from_ns; /* the next sample stands for the time since */
    bool is_contended; /* it spent much of the last sample's span queued for a CPU */
};

/* The same for a whole process, whose threads may come and go between two polls. */
struct process_ledger {
    uint64_t seen_ns; /* the CPU time of threads that have samples of their own */
    struct time_budget unseen;
};

/* For a thread that has just been born, so that its counts start at zero. */
struct ledger ledger_of_newborn(uint64_t from_ns);

/* Takes in the counts as they stand, after time that no sample may claim. The thread's waits count
 * from `from_ns`. */
void ledger_restart(struct ledger *ledger, struct sched_times times, uint64_t from_ns,
                    uint64_t now_ns, uint64_t period_ns);

/* Until now, a sampler with a timer has accounted for the thread's CPU time. */
void ledger_restart_running(struct ledger *ledger, struct sched_times times, uint64_t now_ns);

/* Whether it has had enough of a CPU since its last sample to be worth another. */
bool ledger_is_due(const struct ledger *ledger, struct sched_times times, uint64_t period_ns);

struct running_sample {
    uint64_t time_ns;
    uint64_t interval_ns; /* the mean time between two polls of this thread */
    struct sched_times times;
    bool has_stale_times; /* no stop has brought them up to date */
};

struct claim {
    uint64_t weight_ns;
    uint64_t unfilled_ns; /* the rest of its span, for which the thread had no CPU time */
};

/* The CPU time gained, but no more than the sample's span. */
struct claim ledger_claim_running(struct ledger *ledger, struct running_sample sample);

/* Up to `span_ns` of what a process has used and no sample has claimed. */
uint64_t ledger_claim_unseen(struct process_ledger *process, uint64_t process_cpu_ns,
                             uint64_t span_ns, uint64_t interval_ns);

/* Up to `span_ns` of the time in which it was neither on a CPU nor queued for one. */
uint64_t ledger_claim_waiting(struct ledger *ledger, uint64_t now_ns, uint64_t span_ns,
                              uint64_t period_ns);
