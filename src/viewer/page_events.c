/* What a page shows beside samples: counters, marks, spans, and the tables of calls and events. */
#include "base/intern.h"
#include "base/numbers.h"
#include "chrome/categories.h"
#include "export/event_plan.h"
#include "profile/traced.h"
#include "report/events.h"
#include "viewer/payload.h"

enum {
    /* As much as a trace of this size would hold, which is some 200,000 events. */
    EVENT_BUDGET = 20 * 1000 * 1000,
    MOST_TABLE_ROWS = 5000,
};

struct shown_event {
    double start, length, value; /* the value is a span's own time, or a counter's */
    uint64_t bytes;
    uint32_t thread, label;
};

struct collector {
    const struct view *view;
    struct event_plan plan;
    struct intern_table keys;
    struct payload *payload;
    VEC(struct shown_event) events;
    VEC(uint64_t) seen; /* by label */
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
    vec_push(&collector->seen, 0);
    return id;
}

/* By phase. The others are not shown. */
static const char *const event_kinds[SPR_PHASE_CALL + 1] = {
    [SPROF_PHASE_BEGIN] = "scope",      [SPROF_PHASE_COMPLETE] = "span",
    [SPROF_PHASE_ASYNC_BEGIN] = "span", [SPR_PHASE_CALL] = "call",
    [SPROF_PHASE_COUNTER] = "counter",  [SPROF_PHASE_INSTANT] = "mark",
    [SPROF_PHASE_FRAME] = "mark",       [SPROF_PHASE_DESTROY] = "object"};

static void collect(void *context, const struct event *event)
{
    struct collector *collector = context;
    const char *kind = event_kinds[event->phase];
    bool is_span = event_is_span(event);
    if (!kind || (is_span && event->duration_ns < collector->plan.least_ns))
        return;
    uint32_t label = label_of(collector, kind, categories[event->category].name, event->name,
                              profile_text(collector->view->profile, event->detail));
    struct shown_event shown = {.bytes = event->size, .thread = event->thread, .label = label};
    if (is_span) {
        shown.start = milliseconds(event->start_ns);
        shown.length = milliseconds(event->duration_ns);
        shown.value = milliseconds(event->self_ns);
    } else {
        shown.start = milliseconds(event->start_ns + event->duration_ns);
        shown.value = event->value;
    }
    if (is_span || collector->seen.items[label] % collector->plan.stride == 0)
        vec_push(&collector->events, shown);
    collector->seen.items[label] += !is_span;
}

/* An event of the recorder's own, which belongs to no thread. `name` is a string id. */
static struct shown_event *add_own(struct collector *collector, const char *kind,
                                   const char *category, uint64_t name, uint64_t time_ns)
{
    uint32_t label =
        label_of(collector, kind, category, profile_text(collector->view->profile, name), "");
    return vec_push(&collector->events,
                    (struct shown_event){.start = milliseconds(time_ns), .label = label});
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
                ->length = milliseconds(gap->length_ns);
}

static int compare_events(const void *left, const void *right)
{
    const struct shown_event *a = left;
    const struct shown_event *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(b->length, a->length);
}

static void add_tables(struct payload *payload, const struct view *view)
{
    CLEANUP(event_tables_deinit) struct event_tables events;
    event_tables_init(&events, view, true);
    cJSON *tables = cJSON_AddArrayToObject(payload->facts, "tables");
    for (enum event_table table = 0; table < EVENT_TABLE_COUNT; table++) {
        event_row_list *rows = &events.rows[table];
        size_t count = rows->count;
        bool is_tree = event_table_is_tree(table);
        for (double least = 1e-4; is_tree && rows->count > MOST_TABLE_ROWS && least < 100;
             least *= 2)
            traced_prune(rows, least);
        if (!count)
            continue;
        cJSON *entry = event_table_object(table);
        cJSON_AddNumberToObject(entry, "count", (double)count);
        cJSON *objects = cJSON_AddArrayToObject(entry, "rows");
        for (size_t i = 0; i < min_u64(rows->count, MOST_TABLE_ROWS); i++)
            cJSON_AddItemToArray(objects, event_row_object(view, table, &rows->items[i]));
        cJSON_AddItemToArray(tables, entry);
    }
}

void payload_add_events(struct payload *payload, const struct view *view)
{
    struct collector collector = {.view = view,
                                  .payload = payload,
                                  .plan = trace_plan_events(view, DIALECT_COMMON, EVENT_BUDGET)};
    events_visit(view, collect, &collector);
    collect_own(&collector);
    vec_sort(&collector.events, compare_events);
    const struct shown_event *events = collector.events.items;
    size_t count = collector.events.count;
    PAYLOAD_REALS(payload, payload->places, "eventStart", count, events[i].start);
    PAYLOAD_REALS(payload, payload->places, "eventLength", count, events[i].length);
    PAYLOAD_REALS(payload, payload->places, "eventValue", count, events[i].value);
    PAYLOAD_REALS(payload, payload->places, "eventBytes", count, events[i].bytes);
    PAYLOAD_IDS(payload, payload->places, "eventThread", count, events[i].thread);
    PAYLOAD_IDS(payload, payload->places, "eventLabel", count, events[i].label);
    cJSON_AddBoolToObject(payload->facts, "hasAllEvents",
                          !collector.plan.least_ns && collector.plan.stride == 1);
    add_tables(payload, view);
    intern_deinit(&collector.keys);
    vec_deinit(&collector.events);
    vec_deinit(&collector.seen);
}
