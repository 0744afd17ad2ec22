#include "profile/slowest.h"

#include "base/clock.h"
#include "profile/part_tally.h"

struct finder {
    const struct view *view;
    event_row_list *rows;
    uint64_t least_ns; /* a shorter span cannot be among the longest */
};

/* One thread's, by their ends. Intervals of different kinds may overlap. */
typedef struct {
    const struct profile_sample **items;
    size_t count, capacity;
    uint64_t longest_ns;
} sample_list;

static int compare_ends(const void *left, const void *right)
{
    const struct profile_sample *const *a = left;
    const struct profile_sample *const *b = right;
    return COMPARE((*a)->time_ns, (*b)->time_ns) ?: COMPARE(*a, *b);
}

static int compare_rows(const void *left, const void *right)
{
    const struct event_row *a = left;
    const struct event_row *b = right;
    return COMPARE(b->total_ns, a->total_ns) ?: COMPARE(a->last_ns, b->last_ns);
}

static void keep_longest(struct finder *finder)
{
    vec_sort(finder->rows, compare_rows);
    if (finder->rows->count <= MOST_SLOWEST)
        return;
    finder->rows->count = MOST_SLOWEST;
    finder->least_ns = vec_last(finder->rows)->total_ns;
}

static void take_event(void *context, const struct event *event)
{
    struct finder *finder = context;
    if (!event_is_scope(event) || event->duration_ns <= finder->least_ns)
        return;
    struct event_row *row = vec_push(finder->rows, event_row_of(finder->view, event));
    row->total_ns = event->duration_ns;
    row->last_ns = event->start_ns;
    row->unfinished = event->unfinished;
    row->hottest.thread = event->thread;
    if (finder->rows->count == 2 * (size_t)MOST_SLOWEST)
        keep_longest(finder);
}

/* Of the first sample that ends after that time. */
static size_t first_after(const sample_list *samples, uint64_t time_ns)
{
    size_t low = 0;
    for (size_t high = samples->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (samples->items[middle]->time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void find_hottest(struct event_tables *tables, const struct view *view,
                         const sample_list *samples, struct event_row *row)
{
    uint64_t start_ns = row->last_ns;
    uint64_t end_ns = start_ns + row->total_ns;
    struct part_tally tally = {0};
    const struct profile_sample *hottest = NULL;
    for (size_t i = first_after(samples, start_ns); i < samples->count; i++) {
        const struct profile_sample *sample = samples->items[i];
        uint64_t value = sample_value_between(sample, start_ns, end_ns);
        /* A wait is at the runtime's system call, which would not say what for. */
        uint32_t node = view_node(view, sample);
        node = sample->kind == VALUE_WAIT ? view_own_node(view, node) : node;
        uint64_t key = map_pair(view->nodes.items[node].function,
                                kind_is_running(sample->kind) ? 0 : sample->kind);
        struct standing standing = part_tally_add(&tally, 0, 0, key, value);
        if (value && standing.leads) {
            hottest = sample;
            row->hottest.function = view_function(view, node)->name;
            row->hottest.ns = min_u64(standing.sum, row->total_ns);
        }
        if (sample->time_ns >= end_ns + samples->longest_ns)
            break;
    }
    part_tally_deinit(&tally);
    if (!hottest) {
        row->hottest.function = row->hottest.state = row->hottest.text = "";
        return;
    }
    row->hottest.function = event_tables_keep(tables, estrdup(row->hottest.function));
    bool ran = kind_is_running(hottest->kind);
    row->hottest.state = ran ? running_time.name : measure_of(hottest->kind)->name;
    row->hottest.text = event_tables_keep(
        tables, easprintf("%.0f%% %s%sin %s", percent(row->hottest.ns, row->total_ns),
                          ran ? "" : row->hottest.state, ran ? "" : " ", row->hottest.function));
}

static void describe_rows(struct event_tables *tables, const struct view *view)
{
    const struct profile *profile = view->profile;
    AUTO_FREE sample_list *by_thread = ecalloc(profile->threads.count, sizeof *by_thread);
    vec_each(sample, &profile->samples) {
        if (!profile->unit.is_time || !view_value(view, sample))
            continue;
        sample_list *list = &by_thread[sample->thread];
        vec_push(list, sample);
        list->longest_ns = max_u64(list->longest_ns, sample->value);
    }
    for (size_t id = 0; id < profile->threads.count; id++)
        vec_sort(&by_thread[id], compare_ends);
    vec_each(row, &tables->rows[TABLE_SLOWEST])
        find_hottest(tables, view, &by_thread[row->hottest.thread], row);
    for (size_t id = 0; id < profile->threads.count; id++)
        vec_deinit(&by_thread[id]);
}

void slowest_add_table(struct event_tables *tables, const struct view *view)
{
    struct finder finder = {.view = view, .rows = &tables->rows[TABLE_SLOWEST]};
    events_visit(view, take_event, &finder);
    keep_longest(&finder);
    if (!finder.rows->count)
        return;
    if (!view->filter->from_ns && view->filter->to_ns == NEVER) {
        describe_rows(tables, view);
        return;
    }
    /* A range chooses the spans. Each is then described whole, as its length is. */
    struct filter at_any_time = *view->filter;
    at_any_time.from_ns = 0;
    at_any_time.to_ns = NEVER;
    CLEANUP(view_deinit) struct view whole = {0};
    error_destroy(view_init(&whole, view->profile, &at_any_time));
    describe_rows(tables, &whole);
}
