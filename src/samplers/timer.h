/* What the samplers with a timer share: perf events on the followed threads, whose rings bring the
 * sideband records, and for the perf sampler its samples too. */
#pragma once

#include "samplers/perf_events.h"
#include "samplers/sampler.h"
#include "target/proc_host.h"

struct timer;

/* Any but `read` may be NULL. */
struct timer_hooks {
    /* Passes on all samples and records up to a time, in order. Gives how far it got. */
    uint64_t (*read)(struct timer *timer, uint64_t until_ns);
    void (*enable)(struct timer *timer, bool is_on);
    void (*follow)(struct timer *timer, const struct process *process, bool is_followed);
    void (*see_mappings)(struct timer *timer, struct process *process); /* which may be new */
    void (*see_cpus)(struct timer *timer); /* which may have come or gone */
};

/* The first member of such a sampler's state. Set the first group, and zero the rest. */
struct timer {
    struct sampler base; /* it reports tasks while the events are on */
    const struct timer_hooks *hooks;
    struct proc_host *host;
    uint64_t exit_tail_ns; /* for how long a thread can give samples after its last record */

    struct perf_events events;
    bool has_missed_records;
    uint64_t clock_shift_ns; /* records do not have that of a time namespace */
    uint64_t paused_ns;      /* NEVER while it is active */
    uint64_t cpus_checked_ns;
    uint8_t spare_record[PERF_MAX_RECORD_SIZE];
};

/* timer_events.c: which threads and CPUs have events */

/* Gives 0 or an errno. */
int timer_open(struct timer *timer, const struct perf_config *config);

/* Opens events for the CPUs that have come online. */
void timer_follow_cpus(struct timer *timer);

/* For CPUs that have been offline, for the next such call. */
void timer_see_offline_cpus(struct timer *timer, const cpu_set_t *cpus);

/* Learns from /proc what records would have told. */
void timer_catch_up(struct timer *timer);

/* The same for one thread, whose start no record has told. NULL if it is gone. */
struct thread *timer_find_task(struct timer *timer, pid_t pid, pid_t tid);

/* timer.c: reading the rings */

struct timer_record {
    struct perf_ring *ring; /* NULL if there is none */
    struct perf_event_header header;
    uint64_t time_ns;
};

/* Takes note of what the kernel has written so far. */
void timer_refresh(struct timer *timer);

/* The oldest record in any ring, if it is no later than `until_ns`. */
struct timer_record timer_next_record(struct timer *timer, uint64_t until_ns);

/* Takes and drops one that is no sample. */
void timer_take_sideband(struct timer *timer, const struct timer_record *record);

/* For struct sampler_ops. */
void timer_collect(struct sampler *base, uint64_t until_ns);
uint64_t timer_set_active(struct sampler *base, bool is_active, uint64_t time_ns);
void timer_adopt(struct sampler *base, struct process *process);
void timer_disown(struct sampler *base, struct process *process);
void timer_let_go(struct sampler *base, bool for_good);
