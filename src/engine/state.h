/* What the parts of the engine share. Nothing outside src/engine includes this. */
#pragma once

#include "base/clock.h"
#include "base/numbers.h"
#include "engine/copy_plan.h"
#include "engine/engine.h"
#include "engine/perf_events.h"
#include "engine/stacks.h"
#include "engine/stop.h"
#include "target/discovery.h"

/* A thread that has not changed for this long is quiet, and is looked at as time allows. */
#define LIVELY_NS (250 * MILLISECOND)
/* After a start or a resume, the engine runs at its full rate for at least this long. */
#define START_UP_NS (100 * MILLISECOND)

enum {
    CARRY_PERIODS = 32 /* how much unclaimed time a budget keeps for later samples */
};

/* Why a thread may be better left running. */
struct caution {
    unsigned wary_samples;  /* so many more are preceded by a watch for a long write */
    uint64_t blocked_write; /* 1 + its count of finished writes when seen blocked in a long one */
    uint32_t blocked_write_stack;
    uint64_t cuts; /* rises with each write that a stop cut short */
    uint64_t rest_until_ns;
    uint64_t restarts; /* stops in a row that restarted a call */
    uint64_t restarted_sp, spared_until_ns;
};

/* How often a thread is looked at. */
enum pace {
    PACE_EVERY_ROUND,
    PACE_LIVELY,
    PACE_NEW,
    PACE_QUIET,
    PACE_COUNT
};

struct watch {
    uint64_t epoch; /* the engine's, at the last look: its counts are stale if that has moved on */
    uint64_t looked_ns;
    uint64_t changed_ns; /* when it was last seen to start or stop waiting */
    uint64_t named_ns;   /* when its name and CPU were last read */
    uint64_t born_ns;    /* when it was found */
    int schedstat_fd, syscall_fd;
    int cpu;
    struct sched_times times; /* as last read */
    bool blocked;             /* at the last look */
    bool seen;                /* so that `blocked` means something */
    bool unreadable, enlisted;
    struct copy_plan plan;
    struct trail trail;
    uint64_t root_sp; /* of the last walk that was checked against /proc, if that was whole */

    /* Waits */
    struct time_budget wait_budget;
    struct sample
        wait; /* the one going on, if its stack is set; weight_ns is not handed over yet */
    long wait_syscall, restarted_syscall;

    /* Stops */
    bool by_ptrace;
    struct time_budget cpu_budget;
    uint64_t span_from_ns; /* the next sample stands for the time since */
    uint64_t requested_ns, next_stop_ns;
    bool was_on_cpu;   /* the last stop came at once */
    unsigned refusals; /* seizes denied in a row */
    bool is_contended; /* it spent much of the last span queued for a CPU */
    struct caution caution;

    /* Perf events */
    /* For each ring, the id of the one event that counts. It may have inherited one and have its
     * own too. */
    VEC(uint64_t) event_ids;
    unsigned cut_score; /* rises with each stack that the kernel's copy cuts short */
    unsigned small_stacks;
    uint64_t started_ns;  /* as its fork record says */
    uint64_t switched_ns; /* when by_ptrace last changed */
};

/* Copied from a stopped thread, and not unwound yet. */
struct capture {
    struct thread *thread;
    struct stopped_thread state;
    struct stack_buffer stack;
    uint64_t time_ns;
    bool did_exec;
};

struct engine {
    struct engine_config config;
    struct tasks *tasks;
    struct engine_output output;
    uint64_t period_ns;
    uint64_t random;
    struct stacks stacks;
    struct discovery discovery;
    struct engine_counts counts;
    cpu_set_t busy_cpus;
    char *fallback_reason; /* why auto passed over perf events, if the user should know */

    bool active, loading;
    uint64_t epoch;
    uint64_t resumed_ns, paused_ns, active_ns;
    bool choice_matched;
    int exit_status;

    /* Looks */
    uint64_t look_due_ns, last_round_ns;
    uint64_t lively_until_ns; /* until then, look and drain at the full rate */
    thread_list enlisted;     /* those that are not quiet */
    uint64_t roll_called;     /* moves on when others may have to be enlisted */
    size_t next_in_turn[PACE_COUNT];
    size_t spare_fds;
    struct stack_buffer wait_stack;

    /* Stops */
    struct stopper stopper;
    VEC(struct capture) captures;
    size_t capture_count; /* those in use; the rest keep their buffers */
    uint64_t shortened_calls;

    /* Perf events */
    bool has_perf, perf_enabled, perf_missed_records;
    struct perf_events perf;
    uint64_t drained_ns, cpus_checked_ns;
    uint64_t clock_offset_ns; /* records do not have that of a time namespace */
    uint64_t thinned_samples; /* kept by Monte-Carlo */
    uint8_t spare_record[PERF_MAX_RECORD_SIZE];
};

/* watch.c: one thread's state ------------------------------------------------------------- */

struct watch *watch_of(struct engine *engine, struct thread *thread);
void watch_destroy(struct engine *engine, struct thread *thread);

/* These fail if the thread has ended or may not be read, and mark it so. */
bool watch_read_times(struct engine *engine, struct thread *thread, struct sched_times *times);
bool watch_read_call(struct engine *engine, struct thread *thread, bool *blocked,
                     struct blocked_call *call);

/* Reads its name and CPU again if they are old. */
void watch_refresh_name(struct engine *engine, struct thread *thread, uint64_t now_ns);

/* samples.c: from a copied stack to a sample ---------------------------------------------- */

bool thread_is_chosen(struct engine *engine, const struct thread *thread);

/* Unwinds a copy that was made with the thread's plan. 0 if it is better taken again. */
uint32_t stack_from_buffer(struct engine *engine, struct thread *thread, const struct regs *regs,
                           const struct stack_buffer *buffer);

/* Whether the latest walk shows the launched program still loading. Ends the loading if not. */
bool walk_is_loading(struct engine *engine, const struct thread *thread);

void sample_running(struct engine *engine, struct thread *thread, uint32_t stack, uint64_t time_ns,
                    uint64_t weight_ns);
void note_foreign(struct engine *engine, const struct thread *thread);

/* looks.c: which threads to look at, and when --------------------------------------------- */

void looks_round(struct engine *engine, uint64_t now_ns);

/* For a thread that is about to be freed. */
void looks_discharge(struct engine *engine, struct thread *thread);

/* waits.c: threads that are not running --------------------------------------------------- */

/* Looks at a thread, records its wait if it has one, and says whether it is running. */
bool waits_look(struct engine *engine, struct thread *thread, uint64_t now_ns);

/* Hands over the thread's wait, taking it to have lasted until `time_ns` if that is not 0. */
void waits_flush(struct engine *engine, struct thread *thread, uint64_t time_ns);

/* The same, and the next look starts a new wait. */
void waits_end(struct engine *engine, struct thread *thread, uint64_t time_ns);

/* For a new results file: a wait that goes on gets ids in that. */
void waits_carry_over(struct engine *engine, struct thread *thread);

/* ptrace_engine.c: threads that are running ----------------------------------------------- */

void ptrace_sample(struct engine *engine, struct thread *thread, uint64_t now_ns);

/* Answers every child event that is there. */
void ptrace_service(struct engine *engine);

/* The weight of a sample at `time_ns`: the CPU time gained, but no more than its span. */
uint64_t ptrace_claim_cpu(struct engine *engine, struct thread *thread, uint64_t time_ns,
                          bool in_call);

/* side_effects.c: what a stop can do to a thread ------------------------------------------ */

bool stop_would_harm(struct engine *engine, struct thread *thread, uint64_t now_ns);
void stop_learn_from_wait(struct thread *thread, const struct blocked_call *call, uint32_t stack);
void stop_review(struct engine *engine, const struct capture *capture);

/* perf_tasks.c: events on threads, and news of them --------------------------------------- */

/* Gives 0 or an errno. */
int perf_open(struct engine *engine, bool count_kernel);

/* Takes a record that is no sample. */
void perf_take_news(struct engine *engine, const struct perf_event_header *header,
                    const uint8_t *body, uint64_t time_ns);

/* Opens events for the CPUs that have come online. */
void perf_follow_cpus(struct engine *engine);

/* Learns from /proc what records would have told. */
void perf_catch_up(struct engine *engine);

/* perf_engine.c: samples from the kernel -------------------------------------------------- */

/* Reads the records up to a time, in order. */
void perf_drain(struct engine *engine, uint64_t until_ns);
