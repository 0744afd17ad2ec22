/* Objects and async spans in the program's own trace. */
#include <inttypes.h>
#include <search.h>

#include "base/vec.h"
#include "runtime/trace_events.h"
#include "wire/categories.h"

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(((const struct kept_event *)a)->message.event.id,
                   ((const struct kept_event *)b)->message.event.id);
}

static int compare_ids_and_names(const void *a, const void *b)
{
    int order = compare_ids(a, b);
    return order ? order
                 : strcmp(((const struct kept_event *)a)->message.name,
                          ((const struct kept_event *)b)->message.name);
}

/* qsort keeps the order of equals only as long as it has memory, which is good enough here. */
static int compare_times(const void *a, const void *b)
{
    return COMPARE(((const struct kept_event *)a)->time_ns,
                   ((const struct kept_event *)b)->time_ns);
}

void trace_write_with_id(struct trace_events *trace, const struct kept_event *event,
                         const char *phase, uint64_t time_ns, bool unfinished)
{
    char id[40];
    snprintf(id, sizeof id, ",\"id\":\"0x%" PRIx64 "\"", event->message.event.id);
    trace_start_event(trace, event, phase, time_ns);
    json_raw(&trace->out, id);
    trace_finish_event(trace, event, unfinished);
}

static void write_live(struct trace_events *trace, const char *name, const char *phase,
                       uint64_t time_ns)
{
    bool is_counter = *phase == 'C';
    struct kept_event event = {
        {{is_counter ? SPROF_PHASE_COUNTER : SPROF_PHASE_DUMP, SPROF_CAT_MEMORY,
          .size = trace->live_bytes, .value = (double)trace->live_bytes},
         .name = name,
         .detail = ""},
        trace->pid};
    trace_start_event(trace, &event, phase, time_ns);
    json_raw(&trace->out, is_counter ? "" : ",\"s\":\"p\"");
    trace_finish_event(trace, &event, false);
}

static void kept_destroy(void *kept)
{
    free(((struct kept_event *)kept)->text);
    free(kept);
}

/* Ends what `event` names, if that is alive, and then begins it if `event` is a beginning. */
static void take_link(struct trace_events *trace, struct kept_event *event)
{
    uint8_t kind = event->message.event.kind;
    bool is_object = kind == SPROF_PHASE_CREATE || kind == SPROF_PHASE_DESTROY;
    void **tree = is_object ? &trace->objects : &trace->spans;
    int (*compare)(const void *, const void *) = is_object ? compare_ids : compare_ids_and_names;
    struct kept_event **found = tfind(event, tree, compare);
    uint64_t old_bytes = trace->live_bytes;
    if (found) {
        struct kept_event *old = *found;
        tdelete(event, tree, compare);
        old->tid = event->tid;
        trace->live_bytes -= is_object ? old->message.event.size : 0;
        trace_write_with_id(trace, old, "e", event->time_ns, false);
        kept_destroy(old);
    }
    if (kind == SPROF_PHASE_CREATE || kind == SPROF_PHASE_ASYNC_BEGIN) {
        struct kept_event *kept = malloc(sizeof *kept);
        if (kept && tsearch(memcpy(kept, event, sizeof *kept), tree, compare)) {
            event->text = NULL;
            trace->live_bytes += is_object ? kept->message.event.size : 0;
            trace_write_with_id(trace, kept, "b", kept->time_ns, false);
        } else {
            trace->lost++;
            free(kept);
        }
    }
    if (trace->live_bytes != old_bytes)
        write_live(trace, LIVE_BYTES_COUNTER, "C", event->time_ns);
}

void trace_write_links(struct trace_events *trace, uint64_t until_ns)
{
    struct kept_list *links = &trace->links;
    vec_sort(links, compare_times);
    size_t done = 0;
    for (; done < links->count && links->items[done].time_ns <= until_ns; done++) {
        struct kept_event *event = &links->items[done];
        if (event->message.event.kind == SPROF_PHASE_DUMP)
            write_live(trace, MEMORY_DUMP_NAME, "I", event->time_ns);
        else
            take_link(trace, event);
        free(event->text);
    }
    if (done)
        memmove(links->items, links->items + done, (links->count -= done) * sizeof *links->items);
}

static void write_survivor(struct trace_events *trace, const struct kept_event *kept,
                           uint64_t time_ns)
{
    trace_write_with_id(trace, kept, "e", time_ns, true);
    if (kept->message.event.kind != SPROF_PHASE_CREATE)
        return;
    struct kept_event notice = *kept;
    notice.message.name = NEVER_DESTROYED_NAME;
    notice.message.detail = kept->message.name;
    notice.message.event.kind = SPROF_PHASE_INSTANT;
    trace_start_event(trace, &notice, "I", time_ns);
    json_raw(&trace->out, ",\"s\":\"p\"");
    trace_finish_event(trace, &notice, false);
}

/* Empties the tree from its root, whose first word points to its item. */
static void end_survivors(struct trace_events *trace, void **tree,
                          int (*compare)(const void *, const void *), uint64_t time_ns)
{
    while (*tree) {
        struct kept_event *kept = *(struct kept_event **)*tree;
        tdelete(kept, tree, compare);
        write_survivor(trace, kept, time_ns);
        kept_destroy(kept);
    }
}

void trace_end_links(struct trace_events *trace, uint64_t time_ns)
{
    trace_write_links(trace, NEVER);
    end_survivors(trace, &trace->spans, compare_ids_and_names, time_ns);
    end_survivors(trace, &trace->objects, compare_ids, time_ns);
    free(trace->links.items);
}
