/* The clock and /proc, as the engine sees them. A test can put a made-up machine here. */
#pragma once

#include <sched.h>

#include "target/tasks.h"

enum thread_state {
    THREAD_RUNNING, /* or queued for a CPU */
    THREAD_BLOCKED,
    THREAD_UNREADABLE,
};

/* Where a running thread is. Its stack is always that of its user code. */
enum cpu_mode {
    IN_USER_CODE,
    IN_CALL,
    IN_FAULT,
    IN_KERNEL, /* for another reason, or an unknown one */
};

/* How sprof's own thread has last come to its CPU. */
struct arrival {
    int cpu;
    uint64_t switch_ns; /* on that CPU's own clock */
};

/* A read that finds a thread gone marks it as ended. */
struct host {
    const cpu_set_t *own_cpus; /* where sprof may run; borrowed */
    uint64_t (*now_ns)(struct host *host);
    bool (*read_times)(struct host *host, struct thread *thread, struct sched_times *times);
    /* It sets `call` for a blocked thread. */
    enum thread_state (*read_state)(struct host *host, struct thread *thread,
                                    struct blocked_call *call);
    bool (*read_switches)(struct host *host, struct thread *thread, struct switch_counts *counts);
    /* False where the kernel does not tell. Call it before the thread does much else. */
    bool (*read_arrival)(struct host *host, struct arrival *arrival);
    /* How long sprof's own thread has been queued for a CPU, in all. */
    uint64_t (*own_queued_ns)(struct host *host);
    /* When a thread last left a CPU, on that CPU's own clock; or 0. */
    uint64_t (*read_departure_ns)(struct host *host, struct thread *thread);
    /* Reads the thread's CPU and system time again, and if asked its name, unless they are recent.
     */
    void (*refresh)(struct host *host, struct thread *thread, bool with_name, uint64_t most_age_ns);
    /* Of all its threads, also those that have ended; or 0. */
    uint64_t (*process_cpu_ns)(struct host *host, const struct process *process);
    /* Adds the threads and children that are new. It is cheap enough for every round of polls. */
    void (*find_tasks)(struct host *host);
};
