#include "export/catapult.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    SAMPLE_BYTES = 110
};

void catapult_print_samples(struct trace *trace, const struct timeline *timeline, size_t max_bytes)
{
    const struct view *view = trace->view;
    const struct profile *profile = view->profile;
    size_t stride = view->counts.running * SAMPLE_BYTES / max_bytes + 1;
    size_t seen = 0;
    vec_each(sample, &profile->samples) {
        if (!kind_is_running(sample->kind) || sample->unsampled || !view_value(view, sample) ||
            seen++ % stride)
            continue;
        struct chrome_event event = {.name =
                                         profile->unit.is_time ? "cpu-clock" : profile->unit.name,
                                     .category = CATEGORY_SAMPLE,
                                     .pid = profile_process_of(profile, sample->thread)->pid,
                                     .tid = profile->threads.items[sample->thread].tid,
                                     .time_ns = view_end_ns(view, sample)};
        chrome_begin(&trace->json, &event, "P");
        json_integer(&trace->json, "sf", timeline->tree.of_node[view_node(view, sample)]);
        json_double(&trace->json, "weight",
                    (double)(sample->value * stride) / (double)profile->run.period_ns);
        chrome_end(&trace->json);
    }
}

void catapult_print_stack_frames(struct trace *trace, const struct timeline *timeline)
{
    struct json_writer *json = &trace->json;
    json_begin_object(json, "stackFrames");
    for (size_t id = 1; id < timeline->tree.calls.count; id++) {
        const struct call *call = &timeline->tree.calls.items[id];
        const struct function *function = &trace->view->functions.items[call->function];
        if (!values_running(call->total))
            continue;
        char number[24];
        snprintf(number, sizeof number, "%zu", id);
        json_new_line(json);
        json_begin_object(json, number);
        json_string(json, "name", function->name);
        json_string(json, "category", path_name(function->module));
        snprintf(number, sizeof number, "%u", call->parent);
        if (call->parent)
            json_word(json, "parent", number);
        json_end_object(json);
    }
    json_end_object(json);
}

static void print_scalar(struct json_writer *json, const char *key, const char *units,
                         uint64_t value)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIx64, value);
    json_begin_object(json, key);
    json_word(json, "type", "scalar");
    json_word(json, "units", units);
    json_word(json, "value", digits);
    json_end_object(json);
}

/* A `count` of 0 is left out. */
static void print_allocator(struct json_writer *json, const char *path, uint64_t bytes,
                            uint64_t count)
{
    json_key(json, path);
    json_begin_object(json, NULL);
    json_begin_object(json, "attrs");
    print_scalar(json, "size", "bytes", bytes);
    if (count)
        print_scalar(json, "object_count", "objects", count);
    json_end_object(json);
    json_end_object(json);
}

void catapult_print_dump(struct trace *trace, const struct chrome_event *event,
                         const struct event *dump)
{
    struct json_writer *json = &trace->json;
    chrome_begin(json, event, "v");
    chrome_add_id(json, dump->start_ns);
    json_begin_object(json, "args");
    json_begin_object(json, "dumps");
    json_word(json, "level_of_detail", "light");
    json_begin_object(json, "allocators");
    print_allocator(json, "objects", dump->size, 0);
    for (size_t i = 0; i < dump->type_count; i++) {
        const struct live_type *type = &dump->types[i];
        if (type->process != dump->id || !type->count)
            continue;
        AUTO_FREE char *path =
            easprintf("objects/%s", profile_text(trace->view->profile, type->name));
        print_allocator(json, path, type->bytes, type->count);
    }
    json_end_object(json);
    json_end_object(json);
    json_end_object(json);
    chrome_end(json);
}
