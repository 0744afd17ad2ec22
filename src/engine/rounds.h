/* When the next round of polls is due, and which threads get a turn in it. Threads that have lately
 * changed are kept in an active list, so that idle ones cost next to nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

struct engine;
struct watch;

/* How often a thread is polled. */
enum pace {
    PACE_EVERY_ROUND,
    PACE_LIVELY,
    PACE_NEW,
    PACE_QUIET,
    PACE_COUNT
};

/* What a thread's pace depends on. */
struct turn {
    uint64_t born_ns; /* 0 unless a sampler has told of that */
    uint64_t found_ns, polled_ns;
    uint64_t changed_ns; /* when it was last seen to start or stop waiting */
    bool is_seen;        /* so that `is_blocked` means something */
    bool is_blocked, is_unreadable;
    bool is_in_active_list;
};

struct rounds {
    uint64_t random;
    uint64_t due_ns, last_ns;
    uint64_t full_rate_until_ns;
    uint64_t churn_until_ns;
    VEC(struct watch *) active;
    /* Of the active list. When one of these changes, other threads may belong there. */
    struct generation {
        uint64_t threads_added, epoch;
        pid_t chosen_tid;
    } generation;
    size_t next_in_turn[PACE_COUNT];
};

void rounds_init(struct rounds *rounds, uint64_t seed, uint64_t now_ns, uint64_t period_ns);
void rounds_deinit(struct rounds *rounds);

/* Polls some threads, and says when the next round is due. */
void rounds_run(struct engine *engine, uint64_t now_ns);

/* When to wake for the next round. It is NEVER if a sampler will tell when one is worth it. */
uint64_t rounds_wake_ns(struct engine *engine, uint64_t now_ns);

/* For a while, rounds come once a period even beside a sampler with a timer. */
void rounds_keep_full_rate(struct rounds *rounds, uint64_t now_ns);

/* A thread has lived for only a moment. While many do, polls would mostly come too late for
 * them and only slow them down, so rounds are spread out. */
void rounds_see_brief_life(struct rounds *rounds, uint64_t now_ns);

bool rounds_are_at_full_rate(const struct rounds *rounds, uint64_t now_ns);

/* A sample has shown a thread to run. If polls have it as waiting, the next comes soon. */
void rounds_see_run(struct engine *engine, struct watch *watch, uint64_t time_ns);

/* For the end of a pause that began at `paused_ns`. */
void rounds_resume(struct rounds *rounds, uint64_t paused_ns, uint64_t now_ns, uint64_t period_ns);

/* For a thread that is about to be freed. */
void rounds_remove(struct rounds *rounds, struct watch *watch);
