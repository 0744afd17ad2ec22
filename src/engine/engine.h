/* Samples the followed tasks, with perf events or ptrace, and finds where they wait. It runs on
 * the caller's thread, and never blocks on the target. */
#pragma once

#include <sched.h>

#include "spr/writer.h"
#include "symbols/symbolizer.h"
#include "target/tasks.h"

enum engine_kind {
    ENGINE_AUTO,
    ENGINE_PERF,
    ENGINE_PTRACE,
};

enum thread_mode {
    THREADS_ALL,
    THREADS_SINGLE,
    THREADS_MONTE_CARLO,
};

struct thread_choice {
    enum thread_mode mode;
    /* With THREADS_SINGLE, one of these names the thread. With neither, it is the main one. */
    pid_t tid;
    const char *name;
};

struct engine_config {
    enum engine_kind kind;
    unsigned rate_hz;
    bool launched;     /* the root process is sprof's child, and has yet to exec */
    bool skip_loading; /* drop its samples until it reaches its entry point */
    struct thread_choice choice;
};

/* It stands for the span of `weight_ns` that ends at `time_ns`. */
struct sample {
    struct thread *thread;
    uint64_t time_ns, weight_ns;
    uint32_t stack;
    enum spr_state state;
    uint32_t syscall; /* for a wait: a string id */
    bool idle;        /* for a wait: it is for input or work */
};

struct engine_output {
    struct spr_writer *writer;
    struct symbolizer *symbolizer;
    void (*take_sample)(void *context, const struct sample *sample);
    void *context;
};

struct engine_counts {
    uint64_t discarded, lost;
    bool single_thread;      /* the others were left out */
    uint64_t loading_cpu_ns; /* CPU time left out by skip_loading */
};

struct engine;

/* Chooses an engine and gets it ready, or says why none can work. `tasks` is borrowed. */
MUST_USE struct error *engine_create(const struct engine_config *config, struct tasks *tasks,
                                     struct engine **engine);
void engine_destroy(struct engine *engine);

const char *engine_name(const struct engine *engine);
uint64_t engine_period_ns(const struct engine *engine);
struct engine_counts engine_counts(const struct engine *engine);

/* Call once the program runs. The engine starts paused. */
void engine_start(struct engine *engine);

/* Call for each results file, while paused or after engine_cut. Counts and ids start afresh. */
void engine_set_output(struct engine *engine, const struct engine_output *output);

/* Writes what the user should know of the samples in this output. */
void engine_write_notes(struct engine *engine);

/* For stacks that come from elsewhere, and go to the same output. */
struct stacks *engine_stacks(struct engine *engine);

/* Does what is due, and gives the time at which it wants the next call. */
uint64_t engine_tick(struct engine *engine);

/* Call on SIGCHLD, also after engine_finish. */
void engine_reap(struct engine *engine);

/* The root process's, as a shell would report it; or -1 until its exit has been reaped. */
int engine_exit_status(const struct engine *engine);

/* Each takes effect from `time_ns`, which may be a moment ago. */
void engine_resume(struct engine *engine, uint64_t time_ns);
void engine_pause(struct engine *engine, uint64_t time_ns);

/* Hands over all that came before a time, as a pause would, but goes on. */
void engine_cut(struct engine *engine, uint64_t time_ns);
void engine_choose(struct engine *engine, struct thread_choice choice, uint64_t time_ns);

/* Hands over every sample up to now; with `waits`, also the waits that are still going on. */
void engine_flush(struct engine *engine, bool waits);

/* Lets go of every thread that ptrace holds, as sprof must before it is stopped itself. */
void engine_release_threads(struct engine *engine);

/* The CPUs on which samples were taken since the last call. */
cpu_set_t engine_take_busy_cpus(struct engine *engine);

/* Call while paused. Nothing is sampled or written after this. */
void engine_finish(struct engine *engine);
