/* Writes what happens during a recording: samples, with their threads and processes; gaps,
 * markers, counters and totals. Times are on the monotonic clock. */
#pragma once

#include "engine/engine.h"
#include "record/lock_log.h"
#include "spr/writer.h"

enum {
    JOURNAL_MARKERS_PER_SECOND = 1000
};

/* Set the first group, and zero the rest. */
struct journal {
    struct spr_writer *writer;
    uint64_t serial; /* from 1; each results file has a journal, and ids, of its own */
    uint64_t start_ns, period_ns;
    bool has_counts;           /* the samples' weights are a counter's events */
    uint64_t earlier_cpu_ns;   /* what sprof used before this file */
    struct rank rank;          /* of the program, for processes that tell none of their own */
    struct lock_log *lock_log; /* which journal_finish destroys */
    bool holds;                /* samples wait for journal_close_window */

    struct map thread_ids;
    VEC(struct spr_sample) held;
    VEC(struct spr_wake) held_wakes;
    uint64_t window_covered_ns;
    struct spr_totals totals;
    uint64_t running_count; /* samples of running threads that were written */
    uint64_t runnable_ns;

    const char *gap_reason; /* of the gap that is open, or NULL */
    uint64_t gap_start_ns, gap_end_ns;
    uint64_t marker_second, markers_in_second, markers_dropped;
};

/* Writes the process if it is new. */
uint32_t journal_id_of_process(struct journal *journal, struct process *process);

/* Writes the thread and its process if they are new. */
uint32_t journal_id_of_thread(struct journal *journal, struct thread *thread);

/* The id of a thread that sends events, which is written the first time. `followed` is NULL if it
 * is not among the tasks, as when it has ended; then the rest describes it. */
uint32_t journal_id_of_instrumented(void *journal, struct thread *followed, struct process *process,
                                    pid_t tid, const char *name);

void journal_take_sample(struct journal *journal, const struct sample *sample);
void journal_take_wake(struct journal *journal, const struct woken_wait *wake);

/* Keeps or drops the samples since the last call. The program used `cpu_ns` while they were taken.
 */
void journal_close_window(struct journal *journal, bool keep, uint64_t cpu_ns);

/* Marks a span that has no samples. Spans that touch, with the same reason, become one. */
void journal_gap(struct journal *journal, const char *reason, uint64_t from_ns, uint64_t to_ns);

void journal_marker(struct journal *journal, const char *text, pid_t pid, pid_t tid,
                    uint64_t time_ns);
void journal_counter(struct journal *journal, const char *name, double value, pid_t pid,
                     uint64_t time_ns);
void journal_totals(struct journal *journal, struct engine_counts counts, uint64_t time_ns);

/* Writes what is still open. */
void journal_finish(struct journal *journal);
