/* The parts of a trace that only chrome://tracing reads. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/trace_out.h"
#include "profile/events.h"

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
        if (sample->kind != VALUE_CPU || !view_value(view, sample) || seen++ % stride)
            continue;
        cJSON *event = trace_event("cpu-clock", "sample", "P");
        cJSON_AddNumberToObject(event, "sf", timeline->tree.of_node[view_node(view, sample)]);
        cJSON_AddNumberToObject(event, "weight",
                                (double)(sample->value * stride) / (double)profile->run.period_ns);
        trace_print(trace, event, profile_process_of(profile, sample->thread)->pid,
                    profile->threads.items[sample->thread].tid, (double)sample->time_ns / 1e3);
    }
}

void catapult_print_stack_frames(struct trace *trace, const struct timeline *timeline)
{
    const char *separator = "";
    fputs(",\"stackFrames\":{", trace->out);
    for (size_t id = 1; id < timeline->tree.calls.count; id++) {
        const struct call *call = &timeline->tree.calls.items[id];
        const struct function *function = &trace->view->functions.items[call->function];
        if (!call->total.of[VALUE_CPU])
            continue;
        cJSON *frame = cJSON_CreateObject();
        cJSON_AddStringToObject(frame, "name", function->name);
        cJSON_AddStringToObject(frame, "category", path_name(function->module));
        AUTO_FREE char *parent = easprintf("%u", call->parent);
        if (call->parent)
            cJSON_AddStringToObject(frame, "parent", parent);
        AUTO_FREE char *text = json_text(frame);
        fprintf(trace->out, "%s\n\"%zu\":%s", separator, id, text);
        separator = ",";
    }
    fputc('}', trace->out);
}

static void add_scalar(cJSON *attributes, const char *name, const char *units, uint64_t value)
{
    AUTO_FREE char *digits = easprintf("%" PRIx64, value);
    cJSON *scalar = cJSON_AddObjectToObject(attributes, name);
    cJSON_AddStringToObject(scalar, "type", "scalar");
    cJSON_AddStringToObject(scalar, "units", units);
    cJSON_AddStringToObject(scalar, "value", digits);
}

cJSON *catapult_memory_dump(const struct profile *profile, const struct event *dump)
{
    cJSON *event = trace_event(dump->name, "MEMORY", "v");
    AUTO_FREE char *id = easprintf("0x%" PRIx64, dump->start_ns);
    cJSON_AddStringToObject(event, "id", id);
    cJSON *dumps = cJSON_AddObjectToObject(cJSON_AddObjectToObject(event, "args"), "dumps");
    cJSON_AddStringToObject(dumps, "level_of_detail", "light");
    cJSON *allocators = cJSON_AddObjectToObject(dumps, "allocators");
    add_scalar(cJSON_AddObjectToObject(cJSON_AddObjectToObject(allocators, "objects"), "attrs"),
               "size", "bytes", dump->size);
    for (const struct live_type *type = dump->types; type < dump->types + dump->type_count;
         type++) {
        if (type->process != dump->id || !type->count)
            continue;
        AUTO_FREE char *path = easprintf("objects/%s", profile_text(profile, type->name));
        cJSON *attributes =
            cJSON_AddObjectToObject(cJSON_AddObjectToObject(allocators, path), "attrs");
        add_scalar(attributes, "size", "bytes", type->bytes);
        add_scalar(attributes, "object_count", "objects", type->count);
    }
    return event;
}
