/* Adds up a view's waits for locks. Idle waits, joins and barriers are left out. */
#pragma once

#include "profile/view.h"

/* Each tells apart all that the one before it does. */
enum lock_grouping {
    BY_LOCK,
    BY_HOLDER, /* its own function and its state; and its line and system call, if it waits */
    BY_WAITER, /* the line of the waiter's own code */
};

/* Where it stands for several holders or stacks, it has those with the most time. */
struct lock_sum {
    uint64_t wait_ns;
    uint64_t estimated_ns; /* the part for which the holder's stack is an estimate */
    struct spr_hold hold;
    uint32_t waiter_stack;
    VEC(uint32_t) waiters; /* thread ids */
    VEC(uint32_t) waits;   /* places among the profile's */
    size_t holder_count;
};

typedef VEC(struct lock_sum) lock_sum_list;

/* The longest wait comes first. */
lock_sum_list lock_sums(const struct view *view, enum lock_grouping grouping);
void lock_sums_deinit(lock_sum_list *sums);

/* The program's own code that is nearest to the leaf of a stack; the root if it has no code. */
const struct node *own_node_of(const struct view *view, uint64_t stack);
