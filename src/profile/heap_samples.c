#include "profile/heap_samples.h"

#include "profile/heap.h"
#include "profile/loading.h"

struct conversion {
    struct profile *profile;
    enum heap_value value;
    bool has_stacks;
};

/* Every `new` would else be the one function that allocates. */
static uint32_t without_operator_new(const struct profile *profile, uint32_t id)
{
    for (;; id = profile->stacks.items[id].caller) {
        const struct stack *stack = &profile->stacks.items[id];
        const struct site *site = &profile->sites.items[profile->frames.items[stack->frame].site];
        const char *name = profile_text(profile, profile->functions.items[site->function].name);
        if (!stack->caller || site->inlined_at || !text_starts_with(name, "operator new"))
            return id;
    }
}

static void add_block(void *context, const struct heap_block *block)
{
    struct conversion *conversion = context;
    struct profile *profile = conversion->profile;
    const struct event *event = block->event;
    uint64_t value = min_u64(heap_block_value(block, conversion->value), SPR_MAX_WEIGHT_NS);
    conversion->has_stacks |= event->stack != 0;
    if (event->phase != SPROF_PHASE_DESTROY || !value)
        return;
    /* What a sample usually weighs tells of noise, and a block that was not chosen by lot has none.
     */
    if (event->weight > 1) {
        profile->running_count++;
        profile->running_sum += value;
    }
    profile_store_sample(
        profile, &(struct profile_sample){.time_ns = event->start_ns,
                                          .value = value,
                                          .thread = event->thread,
                                          .stack = without_operator_new(profile, event->stack),
                                          .count = 1,
                                          .kind = VALUE_USER});
}

static int compare_times(const void *left, const void *right)
{
    const struct profile_sample *a = left;
    const struct profile_sample *b = right;
    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->stack, b->stack);
}

static void forget_samples(struct profile *profile)
{
    profile->samples.count = profile->locks.waits.count = profile->wakes.wakes.count = 0;
    map_deinit(&profile->sum_at);
    /* The samples are sorted afterwards, which a log could not follow. */
    vec_deinit(&profile->sample_log.bytes);
    if (profile->sums == SUM_SAMPLES)
        profile->sums = SUM_NOTHING;
    profile->running_count = profile->running_sum = 0;
    profile->has_kernel_stacks = profile->has_interpreted_frames = false;
    profile->totals.has_all_states = false;
    profile->totals.discarded = profile->totals.lost = 0;
}

struct error *profile_take_heap(struct profile *profile, const struct filter *filter)
{
    if (filter->kernel_frames || (filter->state != STATE_APART && filter->state != STATE_CPU))
        return error_create("allocations have no states and no kernel frames; leave out %s",
                            filter->kernel_frames ? "--kernel" : "--state");
    if (!profile->has_heap)
        return error_create("the profile has no allocations; record with --events heap");
    forget_samples(profile);
    profile->unit = heap_units[filter->heap];
    profile->run.period_ns = 1;
    struct filter times = {
        .state = STATE_APART, .from_ns = filter->from_ns, .to_ns = filter->to_ns};
    CLEANUP(view_deinit) struct view view = {0};
    TRY(view_init(&view, profile, &times));
    struct conversion conversion = {.profile = profile, .value = (enum heap_value)filter->heap};
    heap_visit(&view, add_block, &conversion);
    profile_settle_samples(profile);
    vec_sort(&profile->samples, compare_times);
    if (profile->samples.count && !conversion.has_stacks)
        return error_create(
            "the allocations have no stacks; record without --no-stacks, or see their "
            "sums with `--table heap`");
    return NULL;
}
