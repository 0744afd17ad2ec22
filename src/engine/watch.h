/* What the engine's parts share: the engine, and what it knows of each thread. Nothing outside
 * src/engine includes this. */
#pragma once

#include "base/clock.h"
#include "base/numbers.h"
#include "engine/account.h"
#include "engine/audit.h"
#include "engine/kernel_gauge.h"
#include "engine/ledger.h"
#include "engine/policy.h"
#include "engine/rounds.h"
#include "engine/visits.h"
#include "engine/wakes.h"

struct watch {
    struct thread *thread;
    uint64_t epoch; /* the engine's, at the last poll: the ledger is stale if that has moved on */
    struct ledger ledger;
    struct account account;
    struct turn turn;
    struct visit visit;
    struct kernel_gauge gauge;
    struct entry asked;   /* what the sample that was last asked for is to be, but for its stack */
    uint64_t seen_cpu_ns; /* its part of its process's ledger */
    bool was_on_cpu;      /* the last sample that was asked for came at once */
    /* The wait that is going on, if its stack is set. Its weight has not been handed over yet. */
    struct sample wait;
    long restarted_syscall;
    wake_list wakes;
};

struct engine {
    struct engine_config config;
    VEC(struct sampler *) samplers; /* those of the lineup */
    struct chooser chooser;
    struct rounds rounds;
    struct visits visits;
    struct engine_counts counts;
    struct audit audit;
    struct switch_load load; /* since the last flush */
    uint64_t events_at_resume;
    bool has_retired_timer;
    cpu_set_t busy_cpus;

    bool is_active;
    uint64_t epoch; /* the number of times that it has been resumed */
    uint64_t resumed_ns, paused_ns;
    uint64_t active_ns; /* in this file, before resumed_ns */
};

static inline uint64_t engine_now_ns(const struct engine *engine)
{
    return engine->config.host->now_ns(engine->config.host);
}

static inline uint64_t engine_period_ns(const struct engine *engine)
{
    return engine->config.lineup.period_ns;
}

/* The mean time between two samples of a thread that runs. */
static inline uint64_t engine_interval_ns(const struct engine *engine)
{
    return engine_period_ns(engine) * chooser_odds(&engine->chooser);
}

/* Whether a thread's waits and the scheduler's counts of it matter. If not, it has only its ticks.
 */
static inline bool engine_keeps_time_of(const struct engine *engine, const struct thread *thread)
{
    return !engine->config.lineup.counter && !thread->process->has_only_ticks;
}

/* Reading the counts of every process would cost more than sampling them, so the whole machine's
 * CPU time is taken from its ticks. */
static inline void engine_count_machine_time(struct engine *engine, uint64_t ticks)
{
    if (engine->config.tasks->scope == SCOPE_MACHINE && !engine->config.lineup.counter)
        engine->config.tasks->cpu_ns += ticks * engine_period_ns(engine);
}

/* The first makes one if there is none yet; the second gives NULL. */
struct watch *watch_of(struct engine *engine, struct thread *thread);
struct watch *watch_find(const struct thread *thread);

/* Starts its accounts afresh, after a pause or an exec. */
void watch_renew(struct engine *engine, struct watch *watch, uint64_t now_ns);

/* The same for a thread that has only now come to be followed. */
void watch_adopt(struct engine *engine, struct watch *watch);

struct process_ledger *process_ledger_of(struct process *process);

/* The thread's own samples stand for its first `cpu_ns`, so no other thread's may. */
void watch_count_as_seen(struct watch *watch, uint64_t cpu_ns);

/* These fail if the thread has ended or may not be read. */
bool watch_read_times(struct engine *engine, struct watch *watch, struct sched_times *times);
enum thread_state watch_read_state(struct engine *engine, struct watch *watch,
                                   struct blocked_call *call);

/* Reads its CPU again, and its name unless a sampler reports that. */
void watch_refresh(struct engine *engine, struct watch *watch);

/* Unwinds one of its samples, and learns from that whether its process has been loaded. */
struct unwound watch_unwind(struct engine *engine, struct watch *watch,
                            const struct raw_sample *raw);

/* 0 if the sample has no kernel frames. */
uint32_t engine_keep_kernel_stack(struct engine *engine, const struct raw_sample *raw);

/* Whether its samples are still to be dropped as the loader's. */
bool watch_is_loading(const struct engine *engine, const struct watch *watch);
