/* Which threads are sampled: all, a single one, or one at random each time (Monte-Carlo). */
#pragma once

#include "target/tasks.h"

enum thread_mode {
    THREADS_ALL,
    THREADS_SINGLE,
    THREADS_MONTE_CARLO,
};

struct thread_choice {
    enum thread_mode mode;
    /* With THREADS_SINGLE, one of these names the thread. With neither, it is a root's main one. */
    pid_t tid;
    const char *name;
};

/* Set the first three members, and zero the rest. */
struct chooser {
    struct thread_choice choice;
    const struct tasks *tasks;
    uint64_t random;
    pid_t chosen_tid; /* with THREADS_SINGLE; 0 until a thread has matched */
    uint64_t kept_ticks, missed_draws;
};

/* Lets a thread that is new, or may have a new name, become the single one. */
void chooser_consider(struct chooser *chooser, const struct thread *thread);

bool chooser_includes(const struct chooser *chooser, const struct thread *thread);
bool chooser_is_single(const struct chooser *chooser);
bool chooser_goes_by_name(const struct chooser *chooser);

/* What the user asked for and no thread has matched, to be freed; or NULL. */
char *chooser_unmatched(const struct chooser *chooser);

/* Under Monte-Carlo a round polls only the one thread that is drawn, and waits are not recorded. */
bool chooser_draws(const struct chooser *chooser);

/* NULL if there is no thread. */
struct thread *chooser_draw(struct chooser *chooser);
void chooser_count_miss(struct chooser *chooser);

/* A thread gets one in so many of the samples that it would otherwise get. */
uint64_t chooser_odds(const struct chooser *chooser);

/* A timer cannot be drawn for, so its ticks are thinned by the same odds. */
bool chooser_keep_tick(struct chooser *chooser);

/* The draws that found no running thread. With a timer, that is known from how many were due. */
uint64_t chooser_misses(const struct chooser *chooser, bool has_timer, uint64_t due_draws);
