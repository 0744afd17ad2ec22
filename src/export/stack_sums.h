/* A view's measure for each distinct stack: what a flame graph is made of. */
#pragma once

#include "profile/calls.h"

struct stack_sum {
    uint32_t process_name, call;
    const struct profile_sample *state; /* one whose state ends the stack; or NULL */
    uint64_t value;
};

typedef VEC(struct stack_sum) stack_sum_list;

stack_sum_list stack_sums(const struct view *view, const struct call_tree *tree);
