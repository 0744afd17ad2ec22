#include "profile/event_tables.h"

#include "base/histogram.h"
#include "base/intern.h"
#include "base/numbers.h"
#include "base/text.h"
#include "chrome/categories.h"
#include "profile/heap_tables.h"
#include "profile/holders.h"
#include "profile/ranks.h"
#include "profile/slowest.h"
#include "profile/traced.h"
#include "profile/wakers.h"

struct tally {
    uint64_t start; /* the row's number, and the bucket */
    uint64_t count;
};

struct builder {
    const struct view *view;
    struct event_tables *tables;
    struct intern_table keys[EVENT_TABLE_COUNT];
    struct map scope_at, tally_at;
    VEC(struct tally) tallies;
    uint32_t serials[2]; /* of the present event's rows */
};

/* What a row stands for, beside a category and a name. */
struct row_key {
    uint64_t label, detail, node, id, pid;
};

static const char *kind_of(const struct event *event)
{
    return event->phase == SPROF_PHASE_FRAME         ? "frame"
           : event->phase == EVENT_CALL              ? "call"
           : event->phase == SPROF_PHASE_ASYNC_BEGIN ? "async"
           : event->phase == SPROF_PHASE_COMPLETE    ? "complete"
                                                     : "scope";
}

struct event_row event_row_of(const struct view *view, const struct event *event)
{
    return (struct event_row){.category = categories[event->category].name,
                              .kind = kind_of(event),
                              .name = event->name,
                              .detail = profile_text(view->profile, event->detail),
                              .module = "",
                              .stack = event->stack,
                              .id = event->id,
                              .pid = profile_process_of(view->profile, event->thread)->pid,
                              .tid = view->profile->threads.items[event->thread].tid,
                              .min_ns = UINT64_MAX,
                              .least = event->value,
                              .most = event->value};
}

/* The row with that number, in which the event counts. If there is none yet, it is added. */
static struct event_row *row_at(struct builder *builder, enum event_table table, size_t number,
                                const struct event *event)
{
    event_row_list *rows = &builder->tables->rows[table];
    if (number > rows->count)
        vec_push(rows, event_row_of(builder->view, event))->serial = ++builder->tables->last_serial;
    builder->serials[builder->serials[0] != 0] = rows->items[number - 1].serial;
    return &rows->items[number - 1];
}

static struct event_row *row_for(struct builder *builder, enum event_table table,
                                 const struct event *event, struct row_key key)
{
    key.label = event->label;
    return row_at(builder, table, intern(&builder->keys[table], &key, sizeof key, NULL), event);
}

static void add_duration(struct event_row *row, const struct event *event)
{
    row->count++;
    row->unfinished += event->unfinished;
    row->total_ns += event->is_recursive ? 0 : event->duration_ns;
    row->sum_ns += event->duration_ns;
    row->self_ns += event->self_ns;
    row->min_ns = min_u64(row->min_ns, event->duration_ns);
    row->max_ns = max_u64(row->max_ns, event->duration_ns);
    row->bytes += event->size;
}

static bool is_in_focus(const struct builder *builder, const struct event *event)
{
    return builder->view->stacks.items[event->stack].in_focus;
}

static void add_span(struct builder *builder, const struct event *event)
{
    uint32_t row_index = intern_u64(&builder->scope_at, event->label) - 1;
    add_duration(row_at(builder, TABLE_SCOPES, row_index + 1, event), event);
    uint64_t key = map_pair(row_index, bucket_of(event->duration_ns));
    uint32_t number = intern_u64(&builder->tally_at, key);
    if (number > builder->tallies.count)
        vec_push(&builder->tallies, (struct tally){.start = key});
    builder->tallies.items[number - 1].count++;
    if ((!event->detail && !event->size) || !is_in_focus(builder, event))
        return;
    bool is_io = event->category >= SPROF_CAT_IO && event->category <= SPROF_CAT_IOFLUSH;
    enum event_table table = is_io                               ? TABLE_IO
                             : event->category == SPROF_CAT_WAIT ? TABLE_LOCKS
                                                                 : TABLE_TASKS;
    uint32_t node = table == TABLE_LOCKS ? builder->view->stacks.items[event->stack].node : 0;
    struct event_row *row =
        row_for(builder, table, event, (struct row_key){.detail = event->detail, .node = node});
    add_duration(row, event);
    row->total_ns = row->sum_ns; /* what lies inside it has another detail, as a rule */
}

static void add_instant(struct builder *builder, const struct event *event)
{
    if (!is_in_focus(builder, event))
        return;
    struct row_key key = {.detail = event->detail,
                          .node = builder->view->stacks.items[event->stack].node};
    enum event_table table = TABLE_INSTANTS;
    if (event->category == SPROF_CAT_EXCEPTION) {
        table = TABLE_EXCEPTIONS;
    } else if (event->category == SPROF_CAT_SIGNAL) {
        table = TABLE_SIGNALS;
        key.id = event->id;
    } else if (event->id && text_equal(event->name, THREAD_START_NAME)) {
        table = TABLE_THREAD_STARTS;
        key.id = event->id;
        key.pid = builder->view->profile->threads.items[event->thread].tid;
    }
    row_for(builder, table, event, key)->count++;
}

static void add_counter(struct builder *builder, const struct event *event)
{
    struct event_row *row = row_for(
        builder, TABLE_COUNTERS, event,
        (struct row_key){.id = event->label ? 0 : (uintptr_t)event->name,
                         .pid = profile_process_of(builder->view->profile, event->thread)->pid});
    row->count++;
    row->sum += event->value;
    row->least = event->value < row->least ? event->value : row->least;
    row->most = event->value > row->most ? event->value : row->most;
    row->last = event->start_ns >= row->last_ns ? event->value : row->last;
    row->last_ns = max_u64(row->last_ns, event->start_ns);
}

static void add_object(struct builder *builder, const struct event *event)
{
    if (event->start_ns < builder->view->filter->from_ns || event_is_heap_block(event) ||
        !is_in_focus(builder, event))
        return;
    struct event_row *row =
        row_for(builder, TABLE_OBJECTS, event,
                (struct row_key){.node = builder->view->stacks.items[event->stack].node});
    if (event->phase == SPROF_PHASE_CREATE) {
        row->count++;
        row->bytes += event->size;
        event_row_add_live(row, event);
    } else if (!event_is_left(builder->view, event)) {
        row->live_count--;
        row->live_bytes -= event->size;
    } else {
        row = vec_push(&builder->tables->rows[TABLE_LEAKS], event_row_of(builder->view, event));
        row->count = 1;
        row->bytes = event->size;
        row->last_ns = event->start_ns;
    }
}

static void add_event(void *context, const struct event *event)
{
    if (event->phase == SPROF_PHASE_INSTANT)
        add_instant(context, event);
    else if (event->phase == SPROF_PHASE_COUNTER)
        add_counter(context, event);
    else if (event->phase == SPROF_PHASE_CREATE || event->phase == SPROF_PHASE_DESTROY)
        add_object(context, event);
    else if (event->phase != SPROF_PHASE_DUMP && event->phase != EVENT_CALL &&
             (event->phase != SPROF_PHASE_FRAME || event->duration_ns))
        add_span(context, event);
    struct builder *builder = context;
    if (!event_is_heap_block(event))
        event_tables_tell(builder->tables, event, builder->serials);
    builder->serials[0] = builder->serials[1] = 0;
}

/* A percentile is the value of that rank, rounded up. */
static void set_percentiles(struct builder *builder)
{
    vec_sort(&builder->tallies, compare_starts);
    uint64_t seen = 0;
    vec_each(tally, &builder->tallies) {
        struct event_row *row = &builder->tables->rows[TABLE_SCOPES].items[tally->start >> 32];
        uint32_t bucket = (uint32_t)tally->start;
        uint64_t middle =
            bucket_start(bucket) + (bucket_start(bucket + 1) - bucket_start(bucket)) / 2;
        uint64_t value = min_u64(max_u64(middle, row->min_ns), row->max_ns);
        if (seen * 2 < row->count)
            row->median_ns = value;
        if (seen * 100 < row->count * 99)
            row->p99_ns = value;
        seen = seen + tally->count < row->count ? seen + tally->count : 0;
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct event_row *a = left;
    const struct event_row *b = right;
    int order = COMPARE(b->total_ns, a->total_ns) ?: COMPARE(b->peak_bytes, a->peak_bytes);
    order = order ?: COMPARE(b->bytes, a->bytes) ?: COMPARE(b->count, a->count);
    order = order ?: COMPARE(a->last_ns, b->last_ns);
    return order ?: strcmp(a->name, b->name);
}

void event_tables_init(struct event_tables *tables, const struct view *view, bool with_paths)
{
    event_tables_init_watched(tables, view, with_paths, NULL, NULL);
}

void event_tables_init_watched(struct event_tables *tables, const struct view *view,
                               bool with_paths, event_watcher *watch, void *context)
{
    *tables = (struct event_tables){.watch = watch, .watch_context = context};
    struct builder builder = {.view = view, .tables = tables};
    events_visit(view, add_event, &builder);
    set_percentiles(&builder);
    heap_add_tables(tables, view);
    for (int table = 0; table < EVENT_TABLE_COUNT; table++) {
        vec_each(row, &tables->rows[table]) {
            row->mean_ns = row->sum_ns / max_u64(row->count, 1);
            row->mean = row->sum / (double)max_u64(row->count, 1);
        }
        vec_sort(&tables->rows[table], compare_rows);
        intern_deinit(&builder.keys[table]);
    }
    map_deinit(&builder.scope_at);
    map_deinit(&builder.tally_at);
    vec_deinit(&builder.tallies);
    ranks_add_tables(tables, view);
    holders_add_tables(tables, view);
    wakers_add_table(tables, view);
    if (with_paths && !view->profile->sums)
        slowest_add_table(tables, view);
    if (!view->profile->is_traced)
        return;
    tables->rows[TABLE_CALLS] = traced_functions(view);
    tables->rows[TABLE_UNTRACED] = untraced_functions(view);
    if (with_paths) {
        tables->rows[TABLE_PATHS] = traced_paths(view, false);
        tables->rows[TABLE_THREAD_PATHS] = traced_paths(view, true);
    }
}

void event_tables_deinit(struct event_tables *tables)
{
    for (int table = 0; table < EVENT_TABLE_COUNT; table++)
        vec_deinit(&tables->rows[table]);
    string_list_deinit(&tables->texts);
}
