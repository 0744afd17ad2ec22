#include "runtime/trace_links.h"

#include <search.h>

#include "base/vec.h"

static int compare_ids(const void *left, const void *right)
{
    const struct kept_event *a = left;
    const struct kept_event *b = right;
    return COMPARE(a->shown.id, b->shown.id);
}

static int compare_identities(const void *left, const void *right)
{
    const struct kept_event *a = left;
    const struct kept_event *b = right;
    if (a->shown.id != b->shown.id || phase_is_of_object(a->phase))
        return compare_ids(a, b);
    return strcmp(a->shown.name, b->shown.name);
}

static int compare_times(const void *left, const void *right)
{
    const struct kept_event *a = left;
    const struct kept_event *b = right;
    int order = COMPARE(a->shown.time_ns, b->shown.time_ns);
    return order ? order : COMPARE(a->order, b->order);
}

static struct chrome_event memory_event(const struct trace_links *links, const char *name,
                                        const struct chrome_event *cause)
{
    return (struct chrome_event){.name = name,
                                 .category = SPROF_CAT_MEMORY,
                                 .pid = cause->pid,
                                 .tid = cause->pid,
                                 .time_ns = cause->time_ns,
                                 .bytes = links->live_bytes};
}

static void write_dump(struct trace_links *links, const struct chrome_event *request)
{
    struct chrome_event dump = memory_event(links, MEMORY_DUMP_NAME, request);
    chrome_begin_dump(links->json, &dump);
    chrome_end_dump(links->json);
}

static void set_live_bytes(struct trace_links *links, uint64_t bytes,
                           const struct chrome_event *cause)
{
    links->live_bytes = bytes;
    struct chrome_event counter = memory_event(links, LIVE_BYTES_COUNTER, cause);
    chrome_counter(links->json, &counter, (double)bytes);
}

static void forget(void **tree, struct kept_event *alive)
{
    tdelete(alive, tree, compare_identities);
    kept_deinit(alive);
    free(alive);
}

static void end_life(struct trace_links *links, struct kept_event *alive,
                     const struct chrome_event *end)
{
    alive->shown.tid = end->tid;
    alive->shown.time_ns = end->time_ns;
    chrome_async(links->json, &alive->shown, "e", false);
    if (alive->phase == SPROF_PHASE_CREATE)
        set_live_bytes(links, links->live_bytes - alive->shown.bytes, end);
}

/* Takes the text of `begin`, unless memory has run out. */
static void begin_life(struct trace_links *links, void **tree, struct kept_event *begin)
{
    begin->shown.shares_id = tfind(begin, tree, compare_ids);
    struct kept_event *alive = malloc(sizeof *alive);
    if (alive)
        *alive = *begin;
    if (!alive || !tsearch(alive, tree, compare_identities)) {
        links->lost++;
        free(alive);
        return;
    }
    begin->text = NULL;
    chrome_async(links->json, &alive->shown, "b", false);
    if (alive->phase == SPROF_PHASE_CREATE)
        set_live_bytes(links, links->live_bytes + alive->shown.bytes, &alive->shown);
}

static void pair(struct trace_links *links, struct kept_event *event)
{
    void **tree = phase_is_of_object(event->phase) ? &links->objects : &links->spans;
    struct kept_event **found = tfind(event, tree, compare_identities);
    if (found) {
        end_life(links, *found, &event->shown);
        forget(tree, *found);
    }
    if (phase_begins_pair(event->phase))
        begin_life(links, tree, event);
}

void trace_links_write(struct trace_links *links, uint64_t until_ns)
{
    struct kept_list *waiting = &links->waiting;
    vec_sort(waiting, compare_times);
    size_t done = 0;
    for (; done < waiting->count && waiting->items[done].shown.time_ns <= until_ns; done++) {
        struct kept_event *event = &waiting->items[done];
        if (event->phase == SPROF_PHASE_DUMP)
            write_dump(links, &event->shown);
        else
            pair(links, event);
        kept_deinit(event);
    }
    waiting->count -= done;
    if (done)
        memmove(waiting->items, waiting->items + done, waiting->count * sizeof *waiting->items);
}

static void write_survivor(struct trace_links *links, const struct kept_event *alive,
                           uint64_t time_ns)
{
    struct chrome_event event = alive->shown;
    event.time_ns = time_ns;
    event.unfinished = true;
    chrome_async(links->json, &event, "e", false);
    if (alive->phase != SPROF_PHASE_CREATE)
        return;
    event.detail = *event.name ? event.name : NULL;
    event.name = NEVER_DESTROYED_NAME;
    event.unfinished = false;
    chrome_instant(links->json, &event, "p");
}

/* Empties the tree from its root, whose first word points to its item. */
static void end_survivors(struct trace_links *links, void **tree, uint64_t time_ns)
{
    while (*tree) {
        struct kept_event *alive = *(struct kept_event **)*tree;
        write_survivor(links, alive, time_ns);
        forget(tree, alive);
    }
}

void trace_links_finish(struct trace_links *links, uint64_t time_ns)
{
    trace_links_write(links, UINT64_MAX);
    end_survivors(links, &links->spans, time_ns);
    end_survivors(links, &links->objects, time_ns);
    free(links->waiting.items);
}
