/* The clock and /proc, as the engine sees them. A test can put a made-up machine here. */
#pragma once

#include "target/tasks.h"

enum thread_state {
    THREAD_RUNNING, /* or queued for a CPU */
    THREAD_BLOCKED,
    THREAD_UNREADABLE,
};

/* A read that finds a thread gone marks it as ended. */
struct host {
    uint64_t (*now_ns)(struct host *host);
    bool (*read_times)(struct host *host, struct thread *thread, struct sched_times *times);
    /* It sets `call` for a blocked thread. */
    enum thread_state (*read_state)(struct host *host, struct thread *thread,
                                    struct blocked_call *call);
    /* Reads the thread's CPU again, and if asked its name, unless they are recent. */
    void (*refresh)(struct host *host, struct thread *thread, bool with_name);
    /* Of all its threads, also those that have ended; or 0. */
    uint64_t (*process_cpu_ns)(struct host *host, const struct process *process);
    /* Adds the threads and children that are new. It is cheap enough for every round of polls. */
    void (*find_tasks)(struct host *host);
};
