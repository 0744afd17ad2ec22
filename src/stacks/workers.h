/* Threads that help their caller with one job at a time, and sleep in between. */
#pragma once

#include <sched.h>
#include <stddef.h>

/* `worker` is 0 for the caller, and counts from 1 for those who help. Calls must share out the work
 * among themselves, since one that comes late is left out. */
typedef void worker_job(void *context, size_t worker);

struct workers *workers_create(void);
void workers_destroy(struct workers *workers);

/* Runs the job here and on at most `helpers` threads, and returns when all are done. Threads are
 * started on `cpus` when first needed. If that fails, there are fewer. */
void workers_run(struct workers *workers, size_t helpers, const cpu_set_t *cpus, worker_job *job,
                 void *context);
