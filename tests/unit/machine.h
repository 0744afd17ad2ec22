/* A made-up machine for the engine: threads that follow a seeded schedule, the scheduler's counts
 * of them, and samplers of each kind. It knows the truth, and what the engine's samples have
 * claimed. */
#pragma once

#include "engine/engine.h"

enum {
    MOST_THREADS = 8,
    FIRST_TID = 5000000, /* above any real one */
};

/* These are also the ids of the stacks. */
enum function {
    MAJOR = 1, /* it gets 70 % of a thread's work */
    MINOR,
    SLEEP,
    LOADER,
    NOT_SAMPLED,
    FUNCTION_COUNT
};

/* Each length is a mean, and 0 is "never". */
struct schedule {
    unsigned cpus, threads;
    bool has_timer;    /* and so the sampler that is asked comes second */
    bool are_roots;    /* each thread is a process of its own */
    uint64_t burst_ns; /* of work between two sleeps */
    uint64_t sleep_ns;
    uint64_t pause_ns; /* of a pause, and of the time between two */
    uint64_t exec_ns;  /* between two execs, in each of which the main thread is replaced */
    uint64_t loss_ns;  /* between two spans in which the timer's records are lost */
    uint64_t deep_ns;  /* of a span in which stacks are too large for the timer, and between two */
    uint64_t loading_ns; /* of each thread's first work */
    uint64_t file_ns;    /* between two results files */
    struct thread_choice choice;
};

struct account {
    uint64_t true_ns[FUNCTION_COUNT];    /* while sampling was on */
    uint64_t claimed_ns[FUNCTION_COUNT]; /* by samples */
    uint64_t queued_ns;
    uint64_t shown_ns[SPR_RUNNABLE + 1]; /* by state */
    uint64_t stops;
};

struct outcome {
    struct account threads[MOST_THREADS];
    struct engine_counts counts; /* of all files */
    uint64_t resumes, execs;
    uint64_t truly_lost;
    uint64_t overlap_ns;       /* of a wait with the thread's wait before it */
    uint64_t paused_weight_ns; /* of samples that end within a pause */
    uint64_t stale_stacks;     /* samples whose stack's id is from an earlier file */
};

struct outcome machine_play(const struct schedule *schedule, uint64_t seed, uint64_t duration_ns);
