/* Writes the time of idle CPUs. Each CPU is a thread of a process that stands for none, and a run
 * of like ticks becomes one sample. */
#pragma once

#include "record/journal.h"
#include "stacks/stacks.h"

struct idle_cpu {
    uint32_t thread_id;
    struct sample run; /* its weight is 0 if there is none */
};

/* Set the first group, and zero the rest. */
struct idle_log {
    struct journal *journal;
    struct stacks *stacks;

    uint32_t process_id;
    VEC(struct idle_cpu) cpus;
};

/* For each file of the whole machine, even if no CPU is ever idle. */
void idle_log_start_file(struct idle_log *log);

void idle_log_take_tick(struct idle_log *log, int cpu, const struct sample *tick);

/* Writes the runs that are open. Call it before the journal's window closes. */
void idle_log_flush(struct idle_log *log);

void idle_log_deinit(struct idle_log *log);
