/* The Gecko profile format, version 27, for the Firefox Profiler. Its samples have no weights, so
 * each of sprof's becomes as many as its value has intervals. */
#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "chrome/json_writer.h"
#include "export/export.h"
#include "export/slices.h"

enum {
    MOST_SAMPLES = 4000000
};

/* Each thread has tables of its own. */
struct gecko_thread {
    FILE *out;
    const struct timeline *timeline;
    struct map stack_of_call, frame_of_function; /* indexes, plus one */
    VEC(uint32_t) calls, functions, path;
};

static void print_string(FILE *out, const char *before, const char *text)
{
    char buffer[JSON_MIN_BUFFER_SIZE];
    struct json_writer json = {
        .buffer = buffer, .capacity = sizeof buffer, .drain = json_drain_to_file, .context = out};
    fputs(before, out);
    json_string(&json, NULL, text);
    json_flush(&json);
}

static uint64_t stack_of(struct gecko_thread *thread, uint32_t leaf)
{
    const struct call *calls = thread->timeline->tree.calls.items;
    for (uint32_t call = leaf; call && !map_get(&thread->stack_of_call, call).number;
         call = calls[call].parent)
        vec_push(&thread->path, call);
    while (thread->path.count) {
        uint32_t call = thread->path.items[--thread->path.count];
        vec_push(&thread->calls, call);
        intern_u64(&thread->stack_of_call, call);
        if (intern_u64(&thread->frame_of_function, calls[call].function) > thread->functions.count)
            vec_push(&thread->functions, calls[call].function);
    }
    return map_get(&thread->stack_of_call, leaf).number - 1;
}

static void print_samples(struct gecko_thread *thread, uint32_t id, uint64_t interval)
{
    const struct timeline *timeline = thread->timeline;
    const struct view *view = timeline->view;
    const char *separator = "";
    uint64_t carried = interval / 2;
    fputs("\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"eventDelay\":2},\"data\":[",
          thread->out);
    for (size_t i = timeline->first_of[id]; i < timeline->first_of[id + 1]; i++) {
        const struct profile_sample *sample = &view->profile->samples.items[timeline->order[i]];
        uint64_t span_ns = view_span_ns(view, sample);
        uint64_t end_ns = view_end_ns(view, sample);
        uint64_t due = carried + view_value(view, sample);
        uint64_t count = due / interval;
        carried = due % interval;
        for (uint64_t left = count; left; left--) {
            uint64_t stack = stack_of(thread, timeline->tree.of_node[view_node(view, sample)]);
            double early_ns = (double)span_ns * (double)(left - 1) / (double)count;
            fprintf(thread->out, "%s[%" PRIu64 ",%.3f,0]", separator, stack,
                    ((double)end_ns - early_ns) / 1e6);
            separator = ",";
        }
    }
    fputs("]},\n", thread->out);
}

/* Its place among the categories that export_gecko lists. */
static int category_of(const struct function *function)
{
    if (function_is_kernel(function))
        return 3;
    return function_is_runtime(function) ? 2 : 1;
}

static void print_tables(const struct gecko_thread *thread)
{
    FILE *out = thread->out;
    const struct view *view = thread->timeline->view;
    fputs("\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[", out);
    vec_each(id, &thread->calls) {
        const struct call *call = &thread->timeline->tree.calls.items[*id];
        fputs(id == thread->calls.items ? "[" : ",[", out);
        if (call->parent)
            fprintf(out, "%" PRIu64, map_get(&thread->stack_of_call, call->parent).number - 1);
        fprintf(out, "%s,%" PRIu64 "]", call->parent ? "" : "null",
                map_get(&thread->frame_of_function, call->function).number - 1);
    }
    fputs(
        "]},\n\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,\"innerWindowID\":2,"
        "\"implementation\":3,\"line\":4,\"column\":5,\"category\":6,\"subcategory\":7},\"data\":[",
        out);
    for (size_t i = 0; i < thread->functions.count; i++)
        fprintf(out, "%s[%zu,false,0,null,null,null,%d,0]", i ? "," : "", i,
                category_of(&view->functions.items[thread->functions.items[i]]));
    fputs("]},\n\"stringTable\":[", out);
    vec_each(id, &thread->functions) {
        const struct function *function = &view->functions.items[*id];
        AUTO_FREE char *module = estrdup(*function->module ? path_name(function->module) : "sprof");
        for (char *at = strchr(module, ')'); at; at = strchr(at, ')'))
            *at = ']';
        AUTO_FREE char *location = easprintf("%s (in %s)", function->name, module);
        print_string(out, id == thread->functions.items ? "" : ",\n", location);
    }
    fputs("]", out);
}

static void print_thread(FILE *out, const struct timeline *timeline, uint32_t id, uint64_t interval)
{
    const struct profile *profile = timeline->view->profile;
    const struct spr_process *process = profile_process_of(profile, id);
    print_string(out, "{\"name\":", profile_text(profile, profile->threads.items[id].name));
    print_string(out, ",\"processName\":", profile_text(profile, process->name));
    fprintf(out,
            ",\"processType\":\"default\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64
            ",\"registerTime\":0,\"unregisterTime\":null,\n\"markers\":{\"schema\":{\"name\":0,"
            "\"startTime\":1,\"endTime\":2,\"phase\":3,\"category\":4,\"data\":5},\"data\":[]},\n",
            process->pid, timeline_tid(timeline, id));
    struct gecko_thread thread = {.out = out, .timeline = timeline};
    print_samples(&thread, id, interval);
    print_tables(&thread);
    fputc('}', out);
    map_deinit(&thread.stack_of_call);
    map_deinit(&thread.frame_of_function);
    vec_deinit(&thread.calls);
    vec_deinit(&thread.functions);
    vec_deinit(&thread.path);
}

void export_gecko(FILE *out, const struct view *view)
{
    const struct profile *profile = view->profile;
    CLEANUP(timeline_deinit) struct timeline timeline;
    timeline_init(&timeline, view);
    uint64_t whole = 0;
    each_kind(kind, view->kinds)
        whole += view->counts.whole.of[kind];
    uint64_t weight = profile_sample_weight(profile);
    uint64_t interval = weight * (whole / weight / MOST_SAMPLES + 1);
    /* The format knows only time, so a counter's unit goes in the title. */
    const char *command = profile_text(profile, profile->run.command);
    AUTO_FREE char *title =
        profile->unit.is_time
            ? estrdup(command)
            : easprintf("%s (a sample is %" PRIu64 " %s)", command, interval, profile->unit.name);
    double interval_ms = profile->unit.is_time ? (double)interval / 1e6 : 1;
    fprintf(out,
            "{\"meta\":{\"version\":27,\"interval\":%.6f,\"startTime\":%.3f,\"shutdownTime\":null",
            interval_ms, (double)profile->run.unix_time_ns / 1e6);
    print_string(out, ",\"product\":", title);
    fputs(",\"processType\":0,\"stackwalk\":1,\"debug\":0,\"gcpoison\":0,\"asyncstack\":0,"
          "\"presymbolicated\":true,"
          "\"markerSchema\":[],\"categories\":[{\"name\":\"Other\",\"color\":\"grey\","
          "\"subcategories\":[\"Other\"]},"
          "{\"name\":\"Program\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
          "{\"name\":\"Runtime\",\"color\":\"orange\",\"subcategories\":[\"Other\"]},"
          "{\"name\":\"Kernel\",\"color\":\"red\",\"subcategories\":[\"Other\"]}]},\n"
          "\"libs\":[],\"pausedRanges\":[],\"processes\":[],\"threads\":[",
          out);
    const char *separator = "\n";
    for (uint32_t id = 1; id < profile->threads.count; id++) {
        if (timeline.first_of[id] == timeline.first_of[id + 1])
            continue;
        fputs(separator, out);
        print_thread(out, &timeline, id, interval);
        separator = ",\n";
    }
    fputs("]}\n", out);
}
