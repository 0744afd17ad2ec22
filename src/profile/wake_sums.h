/* Adds up a view's waits by the waiter's stack and by what ended them. */
#pragma once

#include "profile/view.h"

/* The threads of one program, on one path of calls. It names those with the most time. */
struct wake_side {
    uint32_t thread, stack; /* 0 for a waker that is no thread */
    uint32_t node;          /* as own_node_of has it, or a marker such as [exit] */
    size_t thread_count;
};

struct wake_sum {
    uint64_t wait_ns;
    struct wake_side waiter, waker;
    enum spr_waker waker_kind;
    enum wait_cause cause;
    uint32_t syscall;
    VEC(uint32_t) wakes; /* places among the profile's */
    bool leads;          /* it is long, and no wait for input or work */
};

typedef VEC(struct wake_sum) wake_sum_list;

/* Those that lead come first, and then the rest; each greatest first. The filters choose waiters,
 * and not wakers. */
wake_sum_list wake_sums(const struct view *view);
void wake_sums_deinit(wake_sum_list *sums);
