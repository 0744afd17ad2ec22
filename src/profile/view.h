/* A profile as a filter shows it: one tree of calls, with inlined calls opened up. */
#pragma once

#include "base/numbers.h"
#include "profile/wait_causes.h"

/* A place in a function, reached by one path. Parents come before children; node 0 is the root. */
struct node {
    uint32_t parent, function;
    uint32_t is_inlined;
    uint32_t file, line, column; /* a string id and numbers; 0 if unknown or below the level */
    struct values self;
};

struct view_counts {
    uint64_t running, truncated; /* samples of running threads, and those of them cut short */
    uint64_t interpreted, lacking_interpreted; /* the same, as struct stack has it */
    struct values whole, in_truncated_stacks;
    uint64_t idle_ns; /* of the CPUs, whichever kinds are shown */
};

struct stack_view {
    uint32_t node;           /* what the stack's callees hang from */
    uint32_t leaf_node;      /* what its own samples go to; 0 if it has none */
    uint32_t user_leaf_node; /* what they would go to without --kernel */
    uint32_t function;       /* whose own code its innermost frame is; 0 if that is hidden */
    bool in_focus;
};

struct view {
    const struct profile *profile;
    const struct filter *filter;
    const struct measure *measure;  /* what --state makes reports count */
    kind_set kinds;                 /* those shown: the measure's, and any that are kept apart */
    VEC(struct function) functions; /* entry 0 is the root's */
    VEC(struct node) nodes;
    VEC(struct stack_view) stacks; /* by the profile's ids; then those that end in the kernel */
    struct map kernel_stacks;      /* the places of those, by kernel_stack_key */
    string_list kernel_names;
    string_list gists; /* as command_gists gives them */
    VEC(bool) thread_is_shown;
    VEC(bool) has_only_ticks;
    VEC(struct values) thread_values;
    struct view_counts counts;
    struct wait_causes wait_causes;
};

/* Both are borrowed. It fails if --thread, --process, --rank or --focus matches nothing, or if
 * --state asks for what the profile cannot have. Call view_deinit either way. */
MUST_USE struct error *view_init(struct view *view, const struct profile *profile,
                                 const struct filter *filter);
void view_deinit(struct view *view);

/* A kernel thread has no other frames to run in. */
static inline bool view_always_has_kernel_frames(const struct view *view,
                                                 const struct profile_sample *sample)
{
    return sample->kind == VALUE_KERNEL && view->has_only_ticks.items[sample->thread];
}

static inline bool view_has_kernel_frames(const struct view *view,
                                          const struct profile_sample *sample)
{
    if (!view->filter->kernel_frames)
        return view_always_has_kernel_frames(view, sample);
    return sample->kind == VALUE_KERNEL || sample_kernel_stack(view->profile, sample);
}

static inline uint64_t kernel_stack_key(const struct view *view,
                                        const struct profile_sample *sample)
{
    uint32_t state = (sample->kind == VALUE_KERNEL ? 1 : 0) | (sample->in_fault ? 2 : 0) |
                     (view_always_has_kernel_frames(view, sample) ? 4 : 0);
    return map_pair(sample->stack, state << SAMPLE_KERNEL_PART_BITS | sample->kernel_part);
}

static inline struct stack_view *view_stack(const struct view *view,
                                            const struct profile_sample *sample)
{
    if (!view_has_kernel_frames(view, sample))
        return &view->stacks.items[sample->stack];
    return &view->stacks
                .items[map_get(&view->kernel_stacks, kernel_stack_key(view, sample)).number];
}

/* Whether a sample is a wait for input or work. */
static inline bool view_is_idle(const struct view *view, const struct profile_sample *sample)
{
    return sample->kind == VALUE_WAIT && wait_cause_of(&view->wait_causes, sample) == WAIT_IDLE;
}

/* How much of its value lies in a range of time. */
static inline uint64_t sample_value_between(const struct profile_sample *sample, uint64_t from_ns,
                                            uint64_t to_ns)
{
    if (!value_kinds[sample->kind].is_interval)
        return sample->time_ns >= from_ns && sample->time_ns < to_ns ? sample->value : 0;
    uint64_t start_ns = max_u64(saturating_sub(sample->time_ns, sample->value), from_ns);
    return saturating_sub(min_u64(sample->time_ns, to_ns), start_ns);
}

/* How much of a sample's value would be shown, if its kind were. */
static inline uint64_t view_value_of_any_kind(const struct view *view,
                                              const struct profile_sample *sample)
{
    const struct filter *filter = view->filter;
    if (!view->thread_is_shown.items[sample->thread] || !view_stack(view, sample)->in_focus)
        return 0;
    if (filter->ignore_idle && view_is_idle(view, sample))
        return 0;
    return sample_value_between(sample, filter->from_ns, filter->to_ns);
}

/* How much of a sample's value is shown: 0 if it is filtered out. */
static inline uint64_t view_value(const struct view *view, const struct profile_sample *sample)
{
    return view->kinds & KIND_BIT(sample->kind) ? view_value_of_any_kind(view, sample) : 0;
}

/* Where the shown part ends on the timeline: with the sample, or with the range. */
static inline uint64_t view_end_ns(const struct view *view, const struct profile_sample *sample)
{
    return min_u64(sample->time_ns, view->filter->to_ns);
}

/* How long the shown part is. */
static inline uint64_t view_span_ns(const struct view *view, const struct profile_sample *sample)
{
    return view->profile->unit.is_time ? view_value(view, sample) : 0;
}

/* How much is shown of a weight that is spread evenly over the sample `span`. */
static inline uint64_t view_spread_ns(const struct view *view, const struct profile_sample *span,
                                      uint64_t weight_ns)
{
    uint64_t shown_ns = view_value(view, span);
    if (!shown_ns)
        return 0;
    if (shown_ns == span->value)
        return weight_ns;
    return (uint64_t)((double)weight_ns * (double)shown_ns / (double)span->value);
}

/* The length of the part of the recording that is shown. */
static inline uint64_t view_elapsed_ns(const struct view *view)
{
    uint64_t end_ns = min_u64(view->filter->to_ns, view->profile->duration_ns);
    return saturating_sub(end_ns, view->filter->from_ns);
}

/* The kinds that are shown beside the measure, each by itself. */
static inline kind_set view_kinds_apart(const struct view *view)
{
    kind_set apart = view->kinds & ~view->measure->kinds;
    return view->profile->totals.has_all_states ? apart : apart & ~KIND_BIT(VALUE_RUNNABLE);
}

/* By function, whether `pattern` matches it; to be freed. NULL if it matches none. */
bool *view_match_functions(const struct view *view, const char *pattern);
MUST_USE struct error *error_no_function(const struct view *view, const char *pattern);

/* The nearest node from `leaf` outward that is outside the runtime and the kernel; or else `leaf`.
 */
uint32_t view_own_node(const struct view *view, uint32_t leaf);

static inline uint32_t view_node(const struct view *view, const struct profile_sample *sample)
{
    return view_stack(view, sample)->leaf_node;
}

static inline const struct function *view_function(const struct view *view, uint32_t node)
{
    return &view->functions.items[view->nodes.items[node].function];
}
