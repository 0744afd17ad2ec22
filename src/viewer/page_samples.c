/* A page's samples. The view may hold only their sums, so they are packed as the file gives them.
 */
#include "viewer/payload.h"

enum {
    IDLE_WAITS = VALUE_KIND_COUNT, /* the place of their series, after those of the kinds */
    SERIES_PER_THREAD,
};

struct packer {
    const struct view *view;
    struct series *series;
    uint32_t *numbers; /* by the view's stacks: the place in `used`, plus one */
    VEC(const struct stack_view *) used;
};

static void pack(void *context, const struct profile_sample *sample)
{
    struct packer *packer = context;
    const struct view *view = packer->view;
    uint64_t value = view_value(view, sample);
    if (!value)
        return;
    const struct stack_view *stack = view_stack(view, sample);
    uint32_t *number = &packer->numbers[stack - view->stacks.items];
    if (!*number) {
        vec_push(&packer->used, stack);
        *number = (uint32_t)packer->used.count;
    }
    bool is_idle = view_is_idle(view, sample);
    size_t place = is_idle ? IDLE_WAITS : sample->kind;
    struct series *series = &packer->series[(size_t)sample->thread * SERIES_PER_THREAD + place];
    if (!series->count)
        *series =
            (struct series){.thread = sample->thread, .kind = sample->kind, .is_idle = is_idle};
    series_add(series, *number - 1, view_end_ns(view, sample), value,
               view->profile->unit.is_time ? value : 0);
}

void payload_add_samples(struct payload *payload, const struct view *view)
{
    size_t series_count = view->profile->threads.count * SERIES_PER_THREAD;
    AUTO_FREE struct series *series = ecalloc(series_count, sizeof *series);
    AUTO_FREE uint32_t *numbers = ecalloc(view->stacks.count, sizeof *numbers);
    struct packer packer = {.view = view, .series = series, .numbers = numbers};
    profile_visit_samples(view->profile, pack, &packer);
    for (size_t i = 0; i < series_count; i++)
        if (series[i].count)
            payload_add_series(payload, &series[i]);
    const struct stack_view **used = packer.used.items;
    PAYLOAD_IDS(payload, "stackLeaf", packer.used.count, used[i]->leaf_node);
    PAYLOAD_IDS(payload, "stackUserLeaf", packer.used.count, used[i]->user_leaf_node);
    vec_deinit(&packer.used);
}
