/* Which sampler has a running thread, and when it is handed over. A thread starts with the lineup's
 * first sampler. It goes to the second, if there is one, while its stacks are too large for the
 * first, or if it is likely to end before the first would sample it. */
#pragma once

#include "samplers/sampler.h"

struct sampler *policy_sampler(const struct lineup *lineup, const struct thread *thread);

static inline bool policy_gives_timer(const struct lineup *lineup, const struct thread *thread)
{
    return sampler_has_timer(policy_sampler(lineup, thread));
}

/* The one that may be asked for a sample of it: its own; or the second, for the time in the kernel,
 * if its own is blind to that. NULL if there is none. */
struct sampler *policy_stopper(const struct lineup *lineup, const struct thread *thread);

/* The one that had it at a moment which is not long past. Only that one's sample counts. */
const struct sampler *policy_sampler_at(const struct lineup *lineup, const struct thread *thread,
                                        uint64_t time_ns);

void policy_see_start(const struct lineup *lineup, struct thread *thread, uint64_t time_ns);
void policy_see_exit(const struct lineup *lineup, struct thread *thread, uint64_t time_ns);

void policy_see_stack(const struct lineup *lineup, struct thread *thread, uint64_t depth_bytes,
                      uint64_t now_ns);

/* Whether there is a second sampler that may sample the thread. */
bool policy_has_second(const struct lineup *lineup, const struct thread *thread);

/* In place of policy_see_stack, for one that the first sampler's copy has cut, if there is a
 * second. */
void policy_see_cut_stack(struct thread *thread, uint64_t now_ns);

/* The thread's sampler may not sample it. */
void policy_see_denial(struct thread *thread, uint64_t now_ns);

/* The lineup has a better first sampler, which gets every thread. */
void policy_see_new_first(struct thread *thread, uint64_t now_ns);

/* What the threads have done in a short while. */
struct switch_load {
    uint64_t cpu_ns, switches;
};

/* Whether the second sampler should take every thread, for good. */
bool policy_retires_first(const struct lineup *lineup, struct switch_load load);
