/* A page's samples, in series. The profile may hold only their sums, and a log of their times. */
#include "viewer/payload.h"

enum {
    IDLE_WAITS = VALUE_KIND_COUNT, /* the place of their series, after those of the kinds */
    SERIES_PER_THREAD,
};

/* Where the samples of one sum go. */
struct destination {
    uint32_t series; /* 0 if they are not shown; no sample has thread 0 */
    uint32_t stack;
};

struct packer {
    const struct view *view;
    struct series *series;
    uint32_t *numbers; /* by the view's stacks: the place in `used`, plus one */
    VEC(const struct stack_view *) used;
};

static struct destination place_sum(struct packer *packer, const struct profile_sample *sum)
{
    const struct view *view = packer->view;
    if (!view_value(view, sum))
        return (struct destination){0};
    const struct stack_view *stack = view_stack(view, sum);
    uint32_t *number = &packer->numbers[stack - view->stacks.items];
    if (!*number) {
        vec_push(&packer->used, stack);
        *number = (uint32_t)packer->used.count;
    }
    bool is_idle = view_is_idle(view, sum);
    uint32_t place = sum->thread * SERIES_PER_THREAD + (is_idle ? IDLE_WAITS : sum->kind);
    struct series *series = &packer->series[place];
    series->thread = sum->thread;
    series->kind = sum->kind;
    series->is_idle = is_idle;
    return (struct destination){.series = place, .stack = *number - 1};
}

static void pack(struct packer *packer, struct destination to, uint64_t end_ns, uint64_t value)
{
    if (to.series && value)
        series_add(&packer->series[to.series], to.stack, end_ns, value,
                   packer->view->profile->unit.is_time ? value : 0);
}

/* There are sums only where no range of time cuts a sample. */
static void pack_log(struct packer *packer)
{
    const struct profile *profile = packer->view->profile;
    AUTO_FREE struct destination *places = ecalloc(profile->samples.count, sizeof *places);
    for (size_t i = 0; i < profile->samples.count; i++)
        places[i] = place_sum(packer, &profile->samples.items[i]);
    const uint8_t *bytes = profile->sample_log.bytes.items;
    struct cursor cursor = {bytes, bytes + profile->sample_log.bytes.count};
    for (struct logged_sample sample = {0}; sample_log_next(&cursor, &sample);)
        pack(packer, places[sample.id], sample.time_ns, sample.value);
}

void payload_add_samples(struct payload *payload, const struct view *view)
{
    size_t series_count = view->profile->threads.count * SERIES_PER_THREAD;
    AUTO_FREE struct series *series = ecalloc(series_count, sizeof *series);
    AUTO_FREE uint32_t *numbers = ecalloc(view->stacks.count, sizeof *numbers);
    struct packer packer = {.view = view, .series = series, .numbers = numbers};
    if (view->profile->sample_log.bytes.count)
        pack_log(&packer);
    else
        vec_each(sample, &view->profile->samples)
            pack(&packer, place_sum(&packer, sample), view_end_ns(view, sample),
                 view_value(view, sample));
    for (size_t i = 0; i < series_count; i++)
        if (series[i].count)
            payload_add_series(payload, &series[i]);
    const struct stack_view **used = packer.used.items;
    PAYLOAD_IDS(payload, "stackLeaf", packer.used.count, used[i]->leaf_node);
    PAYLOAD_IDS(payload, "stackUserLeaf", packer.used.count, used[i]->user_leaf_node);
    vec_deinit(&packer.used);
}
