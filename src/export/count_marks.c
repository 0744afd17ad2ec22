#include "export/count_marks.h"

#include <inttypes.h>

#include "profile/events.h"

enum {
    MARK_BYTES = 280, /* without its names */
};

size_t count_marks_stride(const struct timeline *timeline, size_t max_bytes)
{
    const struct view *view = timeline->view;
    AUTO_FREE size_t *stack_bytes = ecalloc(view->nodes.count, sizeof *stack_bytes);
    for (uint32_t id = 1; id < view->nodes.count; id++)
        stack_bytes[id] = stack_bytes[view->nodes.items[id].parent] +
                          strlen(view_function(view, id)->name) + strlen(" < ");
    size_t bytes = 0;
    for (size_t i = 0; i < timeline->first_of[view->profile->threads.count]; i++) {
        uint32_t node = view_node(view, &view->profile->samples.items[timeline->order[i]]);
        bytes += MARK_BYTES + 2 * strlen(view->profile->unit.name) +
                 strlen(view_function(view, node)->name) + stack_bytes[node];
    }
    return bytes / max_bytes + 1;
}

static void print_instant(struct trace *trace, struct chrome_event event, uint32_t node,
                          uint64_t count)
{
    struct json_writer *json = &trace->json;
    AUTO_FREE char *stack = event_stack_text(trace->view, node);
    event.name = view_function(trace->view, node)->name;
    event.category = CATEGORY_SAMPLE;
    chrome_begin(json, &event, "i");
    json_word(json, "s", "t");
    json_begin_object(json, "args");
    json_integer(json, "count", count);
    json_string(json, "unit", trace->view->profile->unit.name);
    json_string(json, "stack", stack);
    json_end_object(json);
    chrome_end(json);
}

static void print_thread(struct trace *trace, const struct timeline *timeline, uint32_t thread,
                         size_t stride)
{
    const struct view *view = trace->view;
    const struct profile *profile = view->profile;
    uint64_t tid = timeline_tid(timeline, thread);
    AUTO_FREE char *name = easprintf("%s so far, thread %" PRIu64, profile->unit.name, tid);
    uint64_t total = 0;
    uint64_t marked = 0;
    size_t end = timeline->first_of[thread + 1];
    for (size_t i = timeline->first_of[thread]; i < end; i++) {
        const struct profile_sample *sample = &profile->samples.items[timeline->order[i]];
        total += view_value(view, sample);
        if ((end - 1 - i) % stride)
            continue;
        struct chrome_event event = {.name = name,
                                     .category = CATEGORY_COUNTER,
                                     .pid = profile_process_of(profile, thread)->pid,
                                     .tid = tid,
                                     .time_ns = sample->time_ns};
        print_instant(trace, event, view_node(view, sample), total - marked);
        chrome_counter(&trace->json, &event, (double)total);
        marked = total;
    }
}

void count_marks_print(struct trace *trace, const struct timeline *timeline, size_t stride)
{
    for (uint32_t thread = 1; thread < trace->view->profile->threads.count; thread++)
        print_thread(trace, timeline, thread, stride);
}
