/* Says which sampler has which thread and when it is polled, and turns raw samples into weighted
 * ones. It runs on the caller's thread. It knows the machine only through its host and its
 * samplers, and the results file not at all. */
#pragma once

#include <sched.h>

#include "base/clock.h"
#include "base/notes.h"
#include "engine/choice.h"
#include "samplers/sampler.h"
#include "spr/format.h"
#include "stacks/unwound.h"

/* It stands for the span of `weight_ns` that ends at `time_ns`. Under a counter, the weight is a
 * number of events. */
struct sample {
    struct thread *thread;
    uint64_t time_ns, weight_ns;
    uint32_t thread_id, stack; /* the thread's is from when the sample was taken */
    uint32_t kernel_stack;     /* or 0 */
    uint64_t wait_key;         /* the same in all the samples of one wait; 0 in others */
    enum spr_state state;
    enum cpu_mode mode; /* of running time */
    long syscall;       /* that it waits or runs in, or -1 */
    bool is_idle;       /* that wait is for input or work */
    bool is_unsampled;  /* the scheduler has counted this running time, and no sample has seen it */
};

/* One wait, and what ended it. */
struct woken_wait {
    struct sample wait; /* with the weight of all its samples, and the time of its end */
    enum spr_waker cause;
    uint32_t waker_id, waker_stack; /* with SPR_WAKER_THREAD */
};

/* The first seven are as in src/stacks. */
struct engine_output {
    void (*unwind_ahead)(void *context, const struct raw_sample *samples, size_t count);
    struct unwound (*unwind)(void *context, const struct raw_sample *sample);
    uint32_t (*keep_stack)(void *context, struct thread *thread);
    uint32_t (*carry_stack_over)(void *context, struct thread *thread, uint32_t stack);
    uint32_t (*mark_stack)(void *context, enum spr_pseudo_frame marker);
    uint32_t (*keep_kernel_stack)(void *context, struct thread *thread,
                                  const struct kernel_trace *trace);
    uint32_t (*carry_kernel_stack_over)(void *context, struct thread *thread);
    /* An exec gives a thread a new id. */
    uint32_t (*identify)(void *context, struct thread *thread);
    void (*take_sample)(void *context, const struct sample *sample);
    /* For a sample that has no thread and no stack yet. */
    void (*take_idle_tick)(void *context, int cpu, const struct sample *sample);
    void (*take_wake)(void *context, const struct woken_wait *wake);
    /* May be NULL. For each poll that finds a wait; `call` is NULL unless the wait is new. */
    void (*see_wait)(void *context, const struct sample *wait, const struct blocked_call *call);
    void *context;
};

/* What it points to is borrowed. */
struct engine_config {
    struct tasks *tasks;
    struct host *host;
    struct lineup lineup;
    struct engine_output output;
    struct thread_choice choice;
    bool skips_loading; /* a root's samples are dropped until it reaches its entry point */
    uint64_t seed;
};

/* Since the last engine_start_file. */
struct engine_counts {
    uint64_t discarded, lost;
    uint64_t ticks, thinned_ticks;           /* the second were left out, for sprof to keep up */
    uint64_t hidden_ticks;                   /* of processes outside sprof's PID namespace */
    uint64_t counted_events, sampled_events; /* of a counter; the first may be unknown, and 0 */
    uint64_t loading_cpu_ns;                 /* CPU time left out by skips_loading */
    bool single_thread;                      /* the others were left out */
};

/* It starts paused. */
struct engine *engine_create(const struct engine_config *config);
void engine_destroy(struct engine *engine);

/* Call when the output's ids start afresh, while paused or after engine_cut. */
void engine_start_file(struct engine *engine);
struct engine_counts engine_counts(const struct engine *engine);

/* Whether a sampler with a timer is at work. That may end in mid-recording. */
bool engine_has_timer(const struct engine *engine);

/* Whether all the time of every thread is to be accounted for. */
bool engine_follows_all_threads(const struct engine *engine);

/* How far the ticks that stand for so much CPU time may be from it by chance. */
uint64_t engine_tick_noise_ns(const struct engine *engine, uint64_t cpu_ns);

/* What the user should know of the samples since engine_start_file. */
void engine_add_notes(const struct engine *engine, const struct notes *notes);

#define LONGEST_SLEEP_NS (125 * MILLISECOND)

/* Does what is due, and gives the time at which it wants the next call: within that sleep. */
uint64_t engine_tick(struct engine *engine);

/* A descriptor that ends that sleep by becoming readable; or -1. */
int engine_ready_fd(const struct engine *engine);

/* The CPU on which the caller is to sleep until then, or -1 for any. */
int engine_wanted_cpu(const struct engine *engine);

/* Each takes effect from `time_ns`, which may be a moment ago. */
void engine_resume(struct engine *engine, uint64_t time_ns);
void engine_pause(struct engine *engine, uint64_t time_ns);
void engine_choose(struct engine *engine, struct thread_choice choice, uint64_t time_ns);

/* Hands over all that came before a time, as a pause would, but goes on. */
void engine_cut(struct engine *engine, uint64_t time_ns);

/* Lets another sampler with a timer of the same period take over from the first, which is then left
 * to be destroyed. */
void engine_replace_timer(struct engine *engine, struct sampler *successor);

/* For a process that has just been added to the tasks from outside; and for one that is to leave.
 */
void engine_adopt(struct engine *engine, struct process *process);
void engine_disown(struct engine *engine, struct process *process);

/* Takes in what the samplers have. Call it on SIGCHLD too. */
void engine_collect(struct engine *engine);

/* Hands over the samples so far, which are held back until then; and waits as far as they have been
 * seen. Call it a few times a second. */
void engine_flush(struct engine *engine, bool with_idle_threads);

/* Leaves every thread running, as sprof must before it is stopped itself. */
void engine_release_threads(struct engine *engine);

/* The CPUs on which samples were taken since the last call. */
cpu_set_t engine_take_busy_cpus(struct engine *engine);

/* Call while paused. Nothing is sampled after this. */
void engine_finish(struct engine *engine);
