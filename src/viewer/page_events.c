/* What a page has beside samples: spans, counters, marks, objects, wakes and waits for locks. Each
 * names the rows that it counts in, so the page can sum any selection without knowing their keys.
 */
#include "base/intern.h"
#include "chrome/categories.h"
#include "export/event_plan.h"
#include "profile/lock_sums.h"
#include "profile/wake_sums.h"
#include "viewer/page_tables.h"

enum {
    /* As much as a trace of this size would hold, which is some 500,000 events. */
    EVENT_BUDGET = 50 * 1000 * 1000,
    UNTHINNED_EVENTS = 1000, /* the first of each row */
    MOST_HEAP_BLOCKS = 300 * 1000,
};

struct shown_event {
    uint64_t start_ns, length_ns, bytes;
    double value; /* as value_of gives it, or the part of a wait that counts */
    uint32_t thread, label, serials[2];
    uint32_t other_thread; /* the waker or holder */
    bool is_unfinished, is_recursive;
};

/* What has been seen of a row's instants or counter values. */
struct thinning {
    uint64_t seen;
    size_t window; /* the place of the three values that stand for a counter's latest ones */
};

struct collector {
    const struct view *view;
    struct event_plan plan;
    struct intern_table keys;
    struct payload *payload;
    VEC(struct shown_event) events;
    VEC(struct thinning) thinnings; /* by serial */
    struct map partial;
    size_t heap_blocks;
};

static uint32_t label_of(struct collector *collector, const char *kind, const char *category,
                         const char *name, const char *detail)
{
    const uintptr_t key[] = {(uintptr_t)kind, (uintptr_t)category, (uintptr_t)name,
                             (uintptr_t)detail};
    bool added;
    uint32_t id = intern(&collector->keys, key, sizeof key, &added) - 1;
    if (!added)
        return id;
    cJSON *label = payload_add_entry(collector->payload, "labels");
    cJSON_AddStringToObject(label, "kind", kind);
    cJSON_AddStringToObject(label, "category", category);
    cJSON_AddStringToObject(label, "name", name);
    cJSON_AddStringToObject(label, "detail", detail);
    return id;
}

/* By phase. The others are not shown. */
static const char *const event_kinds[SPR_PHASE_CALL + 1] = {
    [SPROF_PHASE_BEGIN] = "scope",       [SPROF_PHASE_COMPLETE] = "complete",
    [SPROF_PHASE_ASYNC_BEGIN] = "async", [SPR_PHASE_CALL] = "call",
    [SPROF_PHASE_COUNTER] = "counter",   [SPROF_PHASE_INSTANT] = "mark",
    [SPROF_PHASE_FRAME] = "frame",       [SPROF_PHASE_DESTROY] = "object"};

/* A counter's value, an object's id, the blocks that a heap block stands for, or a span's own time.
 */
static double value_of(const struct event *event)
{
    if (event->phase == SPROF_PHASE_COUNTER)
        return event->value;
    if (event_is_heap_block(event))
        return (double)max_u64(event->weight, 1);
    return (double)(event->phase == SPROF_PHASE_DESTROY ? event->id : event->self_ns);
}

static struct shown_event shown_event_of(struct collector *collector, const struct event *event,
                                         const uint32_t serials[2])
{
    return (struct shown_event){
        .start_ns = event->start_ns,
        .length_ns = event->duration_ns,
        .bytes = event->size,
        .value = value_of(event),
        .thread = event->thread,
        .label = label_of(collector, event_kinds[event->phase], categories[event->category].name,
                          event->name, profile_text(collector->view->profile, event->detail)),
        .serials = {serials[0], serials[1]},
        .is_unfinished = event->unfinished,
        .is_recursive = event->is_recursive};
}

/* A run of a counter's values is shown by its least, its greatest and its last. */
static void thin_counter(struct collector *collector, struct thinning *thinning,
                         struct shown_event value)
{
    if ((thinning->seen - UNTHINNED_EVENTS) % (3 * collector->plan.stride) == 0) {
        thinning->window = collector->events.count;
        for (int i = 0; i < 3; i++)
            vec_push(&collector->events, value);
    }
    struct shown_event *window = &collector->events.items[thinning->window];
    if (value.value < window[0].value)
        window[0] = value;
    if (value.value > window[1].value)
        window[1] = value;
    window[2] = value;
}

static void mark_partial(struct collector *collector, const uint32_t serials[2])
{
    for (int i = 0; i < 2 && serials[i]; i++)
        map_put_number(&collector->partial, serials[i], 1);
}

static void collect(void *context, const struct event *event, const uint32_t serials[2])
{
    struct collector *collector = context;
    if (!event_kinds[event->phase])
        return;
    if (event_is_span(event) || event->phase == SPROF_PHASE_FRAME) {
        bool fits = event_is_heap_block(event) ? ++collector->heap_blocks <= MOST_HEAP_BLOCKS
                                               : event->duration_ns >= collector->plan.least_ns;
        if (fits)
            vec_push(&collector->events, shown_event_of(collector, event, serials));
        else
            mark_partial(collector, serials);
        return;
    }
    vec_extend(&collector->thinnings, serials[0] + 1);
    struct thinning *thinning = &collector->thinnings.items[serials[0]];
    bool is_thinned = collector->plan.stride > 1 && thinning->seen >= UNTHINNED_EVENTS;
    if (is_thinned)
        mark_partial(collector, serials);
    if (is_thinned && event->phase == SPROF_PHASE_COUNTER)
        thin_counter(collector, thinning, shown_event_of(collector, event, serials));
    else if (!is_thinned || thinning->seen % collector->plan.stride == 0)
        vec_push(&collector->events, shown_event_of(collector, event, serials));
    thinning->seen++;
}

/* An event of the recorder's own, which belongs to no thread. `name` is a string id. */
static struct shown_event *add_own(struct collector *collector, const char *kind,
                                   const char *category, uint64_t name, uint64_t time_ns)
{
    uint32_t label =
        label_of(collector, kind, category, profile_text(collector->view->profile, name), "");
    return vec_push(&collector->events, (struct shown_event){.start_ns = time_ns, .label = label});
}

static void collect_own(struct collector *collector)
{
    const struct profile *profile = collector->view->profile;
    vec_each(counter, &profile->counters)
        add_own(collector, "counter", "", counter->name, counter->time_ns)->value =
            (double)counter->thousandths / 1e3;
    vec_each(marker, &profile->markers)
        add_own(collector, "mark", "marker", marker->text, marker->time_ns);
    vec_each(gap, &profile->gaps)
        if (gap->length_ns)
            add_own(collector, "gap", "", gap->reason, saturating_sub(gap->time_ns, gap->length_ns))
                ->length_ns = gap->length_ns;
}

/* `span` has the times and the thread. */
static void add_wait(struct collector *collector, const struct event_row *row, uint32_t label,
                     struct profile_sample span, uint64_t weight_ns, uint64_t other_thread)
{
    const struct view *view = collector->view;
    uint64_t shown_ns = view_value(view, &span);
    vec_push(&collector->events,
             (struct shown_event){.start_ns = view_end_ns(view, &span) - shown_ns,
                                  .length_ns = shown_ns,
                                  .value = (double)view_spread_ns(view, &span, weight_ns),
                                  .thread = span.thread,
                                  .label = label,
                                  .serials = {row->serial},
                                  .other_thread = (uint32_t)other_thread});
}

/* The rows are in the order of their sums. */
static void collect_lock_waits(struct collector *collector, struct event_tables *tables)
{
    const struct lock_records *locks = &collector->view->profile->locks;
    CLEANUP(lock_sums_deinit) lock_sum_list sums = lock_sums(collector->view, BY_WAITER);
    for (size_t i = 0; i < sums.count; i++) {
        struct event_row *row = &tables->rows[TABLE_HOLDERS].items[i];
        row->serial = ++tables->last_serial;
        uint32_t label = label_of(collector, "hold", "", row->name, row->holder.brief);
        vec_each(place, &sums.items[i].waits) {
            const struct spr_lock_wait *wait = &locks->waits.items[*place];
            add_wait(collector, row, label, lock_wait_as_sample(wait), wait->weight_ns,
                     locks->holds.items[wait->hold].thread);
        }
    }
}

static void collect_wakes(struct collector *collector, struct event_tables *tables)
{
    CLEANUP(wake_sums_deinit) wake_sum_list sums = wake_sums(collector->view);
    for (size_t i = 0; i < sums.count; i++) {
        struct event_row *row = &tables->rows[TABLE_WAKERS].items[i];
        row->serial = ++tables->last_serial;
        const char *waker = row->wake.waker.tid ? row->wake.waker.function : row->kind;
        uint32_t label = label_of(collector, "wake", "", waker, row->wake.syscall);
        vec_each(place, &sums.items[i].wakes) {
            const struct wake *wake = &collector->view->profile->wakes.wakes.items[*place];
            add_wait(collector, row, label, wake_as_sample(wake), wake->weight_ns,
                     wake->waker_thread);
        }
    }
}

static void add_columns(struct payload *payload, const struct shown_event *events, size_t count)
{
    PAYLOAD_REALS(payload, "eventStart", count, events[i].start_ns);
    PAYLOAD_REALS(payload, "eventLength", count, events[i].length_ns);
    PAYLOAD_REALS(payload, "eventValue", count, events[i].value);
    PAYLOAD_REALS(payload, "eventBytes", count, events[i].bytes);
    PAYLOAD_IDS(payload, "eventThread", count, events[i].thread);
    PAYLOAD_IDS(payload, "eventOtherThread", count, events[i].other_thread);
    PAYLOAD_IDS(payload, "eventLabel", count, events[i].label);
    PAYLOAD_IDS(payload, "eventRow", count, events[i].serials[0]);
    PAYLOAD_IDS(payload, "eventSecondRow", count, events[i].serials[1]);
    PAYLOAD_IDS(payload, "eventIsUnfinished", count, events[i].is_unfinished);
    PAYLOAD_IDS(payload, "eventIsRecursive", count, events[i].is_recursive);
}

void payload_add_events(struct payload *payload, const struct view *view)
{
    struct collector collector = {.view = view,
                                  .payload = payload,
                                  .plan = trace_plan_events(view, DIALECT_COMMON, EVENT_BUDGET)};
    CLEANUP(event_tables_deinit) struct event_tables tables;
    event_tables_init_watched(&tables, view, true, collect, &collector);
    collect_own(&collector);
    collect_lock_waits(&collector, &tables);
    collect_wakes(&collector, &tables);
    add_columns(payload, collector.events.items, collector.events.count);
    cJSON_AddNumberToObject(payload->facts, "shortestSpan", (double)collector.plan.least_ns);
    payload_add_tables(payload, view, &tables, &collector.partial);
    intern_deinit(&collector.keys);
    map_deinit(&collector.partial);
    vec_deinit(&collector.events);
    vec_deinit(&collector.thinnings);
}
