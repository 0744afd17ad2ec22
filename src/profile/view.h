/* A profile as a filter shows it: one tree of calls, with inlined calls opened up. */
#pragma once

#include "filter/filter.h"
#include "profile/profile.h"

struct weight {
    uint64_t cpu_ns, wait_ns;
};

static inline void weight_add(struct weight *sum, struct weight added)
{
    sum->cpu_ns += added.cpu_ns;
    sum->wait_ns += added.wait_ns;
}

/* The part that a state counts. Where the two are kept apart, running time leads. */
static inline uint64_t weight_of(struct weight weight, enum state_choice state)
{
    return (state == STATE_WAIT ? 0 : weight.cpu_ns) +
           (state == STATE_WAIT || state == STATE_ALL ? weight.wait_ns : 0);
}

/* A place in a function, reached by one path. Parents come before children; node 0 is the root. */
struct node {
    uint32_t parent, function;
    uint32_t file, line, column; /* a string id and numbers; 0 if unknown or below the level */
    struct weight self;
};

struct view_counts {
    uint64_t running, truncated; /* samples of running threads, and those of them cut short */
    uint64_t truncated_wait_ns;
    struct weight time;
};

struct stack_view {
    uint32_t node;      /* what the stack's callees hang from */
    uint32_t leaf_node; /* what its own samples go to; 0 if it has none */
    uint32_t function;  /* whose own code its innermost frame is; 0 if that is hidden */
    bool in_focus, waits_for_work;
};

struct view {
    const struct profile *profile;
    const struct filter *filter;
    VEC(struct function) functions; /* entry 0 is the root's */
    VEC(struct node) nodes;
    VEC(struct stack_view) stacks;
    VEC(bool) thread_is_shown;
    struct view_counts counts;
};

/* Both are borrowed. It fails if --thread, --process, --rank or --focus matches nothing. Call
 * view_deinit either way. */
MUST_USE struct error *view_init(struct view *view, const struct profile *profile,
                                 const struct filter *filter);
void view_deinit(struct view *view);

/* How much of a sample is shown. Both parts are 0 if it is filtered out. */
struct weight view_weigh(const struct view *view, const struct profile_sample *sample);

/* Whether a waiting sample is a wait for input or work. */
bool view_is_idle(const struct view *view, const struct profile_sample *sample);

struct stack_sum {
    uint32_t thread, node;
    uint64_t count; /* of running samples */
    struct weight weight;
};

typedef VEC(struct stack_sum) stack_sum_list;

stack_sum_list view_sum_stacks(const struct view *view);

/* The nearest node from `leaf` outward that is outside the runtime; or else `leaf`. */
uint32_t view_own_node(const struct view *view, uint32_t leaf);

static inline uint32_t view_node(const struct view *view, const struct profile_sample *sample)
{
    return view->stacks.items[sample->stack].leaf_node;
}

static inline const struct function *view_function(const struct view *view, uint32_t node)
{
    return &view->functions.items[view->nodes.items[node].function];
}
