/* The latest samples of a thread that holds locks. They tell where it was while others waited. */
#pragma once

#include "base/vec.h"
#include "spr/format.h"

struct holder_sample {
    uint64_t start, end; /* in nanoseconds */
    uint32_t stack, syscall;
    enum spr_state state;
};

struct holder_wait {
    uint64_t start; /* the number of times that the thread had got a CPU, which tells waits apart */
    uint64_t time_ns;
    uint32_t stack, syscall;
};

/* A zeroed one is empty. */
struct holder_history {
    VEC(struct holder_sample) samples;
    VEC(struct holder_wait) waits;
};

void holder_history_deinit(struct holder_history *history);

/* In order of time. */
void holder_history_add(struct holder_history *history, const struct spr_sample *sample,
                        uint64_t start_ns);
void holder_history_forget(struct holder_history *history, uint64_t before_ns);

/* The very wait that began after so many turns on a CPU; NULL if no poll has found it. */
const struct holder_wait *holder_history_find_wait(const struct holder_history *history,
                                                   uint64_t slices);

/* Gives a hold its stack, and tells runnable from running, by the sample nearest to that time among
 * those that agree with its state and system call. With no such sample, it changes nothing. */
void holder_history_complete(const struct holder_history *history, struct spr_hold *hold,
                             uint64_t time_ns);
