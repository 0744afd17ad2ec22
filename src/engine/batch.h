/* A thread's latest samples. They are held back until the scheduler's counts for their time are
 * known, and are then weighed again so that they add up to those. */
#pragma once

#include "base/clock.h"
#include "engine/engine.h"

/* How far the scheduler's counts can be behind. */
#define CPU_TIME_LAG_NS ((int64_t)(10 * MILLISECOND))
#define SYSTEM_TIME_LAG_NS ((int64_t)(25 * MILLISECOND))

enum {
    DOUBT = 8, /* so many doubted samples weigh as much as one that is sound */
};

/* How a running sample came by its weight, and so how far that may change. */
enum origin {
    FROM_TICK,  /* of a timer: one period, which mostly stands */
    FROM_CLAIM, /* on the thread's ledger: it may be a little short */
    FROM_DRAW,  /* by the odds of finding the thread: right only on average */
};

struct entry {
    struct sample sample; /* with a stack of 0, its time is accounted for but not shown */
    enum origin origin;
    uint64_t others_ns; /* of threads that no poll found, for which it stands too */
    bool leans;         /* it was taken in a way that favours system calls */
    bool is_doubted;    /* its thread was queued in that call, so it has a part of its weight */
    bool is_presumed;   /* as in the raw sample */
    bool follows_miss;  /* it also has the time of user code that sprof came too late to stop */
};

typedef VEC(struct entry) entry_list;

/* Each kind of time from the start of a batch to its end. */
struct counted_time {
    int64_t elapsed_ns, cpu_ns, system_ns, queued_ns;
    struct switch_counts switches; /* without sprof's stops; zero if they were not read */
};

/* What has been counted and not yet given to samples. The counts lag, so it can be negative. */
struct balance {
    int64_t cpu_ns, system_ns, queued_ns;
    int64_t off_cpu_ns;
};

/* All that weighing a batch needs, and gives. */
struct batch {
    entry_list entries; /* in order of time */
    struct thread *thread;
    uint64_t start_ns, end_ns, period_ns;
    struct counted_time counted;
    struct balance *balance;
    uint64_t tick_noise_ns; /* how far its ticks may be from its counts by chance */
    bool has_loose_ticks;   /* they are a CPU's, and it has run long enough to correct them */
    bool has_exact_counts;  /* the thread was blocked, and so they do not lag */
    bool outruns_counts;    /* it has run since they were read */
    bool is_last;           /* no later batch will take what this one leaves */
    bool ticks_miss_kernel; /* so the CPU time that they leave is the kernel's */
    bool has_lost_ticks;    /* so it may be anything */
    bool expects_draws;     /* so time can wait for a later batch's */

    uint64_t moved_ns; /* from samples in system calls to those in user code */
};

/* A sample that stands for time which no sample has seen. Its stack is to be a marker. */
#define STACK_NOT_SAMPLED UINT32_MAX

/* Makes the running samples add up to the CPU time, and holds those that lean to the system time.
 */
void batch_weigh_running(struct batch *batch);

/* Adds runnable samples, and makes them and the waits add up to the rest of the time. */
void batch_weigh_off_cpu(struct batch *batch);

/* Moves samples apart, so that their spans do not overlap. */
void batch_spread(struct batch *batch);

typedef bool entry_test(const struct entry *entry);

static inline bool entry_is_in_kernel(const struct entry *entry)
{
    return entry->sample.state == SPR_RUNNING && entry->sample.mode != IN_USER_CODE;
}

int64_t batch_sum_ns(const struct batch *batch, entry_test *is_counted);
bool batch_has_draws(const struct batch *batch);

/* Adds a sample with no stack at the batch's end. */
struct sample *batch_add_unsampled(struct batch *batch, enum spr_state state, int64_t weight_ns);
