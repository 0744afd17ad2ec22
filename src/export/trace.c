/* Only nested X slices give a flame chart in every viewer. They carry no args, which speedscope
 * would add to the name, and each ends a microsecond early, since slices that touch corrupt it. */
#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "export/trace_out.h"

enum {
    SLICE_OVERHEAD_BYTES = 90,
    COUNTER_BYTES = 120,
    COUNTER_SHARE = 10, /* counters get at most this fraction of the file */
};

struct slice_printer {
    struct trace *trace;
    size_t bytes_left;
    char **starts; /* for each function */
};

static void print_at(struct trace *trace, cJSON *event, uint64_t pid, uint64_t tid,
                     uint64_t time_ns)
{
    uint64_t time_us = time_ns / MICROSECOND;
    trace_print(trace, event, pid, tid, (double)time_us);
}

/* One pid has several names when it runs exec. The last is shown. */
static void print_names(struct trace *trace, const struct timeline *timeline)
{
    for (uint32_t id = (uint32_t)trace->view->profile->threads.count - 1; id > 0; id--)
        if (timeline->first_of[id] != timeline->first_of[id + 1])
            trace_name_track(trace, id, 0, "");
}

static bool print_slice(void *context, const struct slice *slice)
{
    struct slice_printer *printer = context;
    const struct view *view = printer->trace->view;
    char **start = &printer->starts[slice->function];
    if (!slice->function) {
        AUTO_FREE char *name = export_wait_name(view->profile, slice->syscall);
        free(*start);
        *start = trace_slice_start(name, "wait");
    } else if (!*start) {
        *start = trace_slice_start(view->functions.items[slice->function].name, "sample");
    }
    trace_print_slice(printer->trace, *start, profile_process_of(view->profile, slice->thread)->pid,
                      view->profile->threads.items[slice->thread].tid,
                      slice->start_us * MICROSECOND,
                      (slice->end_us - slice->start_us - 1) * MICROSECOND);
    return true;
}

static bool measure_slice(void *context, const struct slice *slice)
{
    struct slice_printer *printer = context;
    const char *name = printer->trace->view->functions.items[slice->function].name;
    printer->bytes_left = excess(printer->bytes_left, SLICE_OVERHEAD_BYTES + strlen(name));
    return printer->bytes_left;
}

static uint64_t choose_grain(struct trace *trace, const struct timeline *timeline, size_t max_bytes)
{
    const struct profile *profile = trace->view->profile;
    uint64_t grain_ns = 0;
    for (;; grain_ns = 2 * (grain_ns ? grain_ns : profile->run.period_ns))
        if (grain_ns > profile->duration_ns ||
            timeline_visit(timeline, grain_ns, measure_slice,
                           &(struct slice_printer){trace, max_bytes}))
            return grain_ns;
}

static void print_slices(struct trace *trace, const struct timeline *timeline, uint64_t grain_ns)
{
    AUTO_FREE char **starts = ecalloc(trace->view->functions.count, sizeof *starts);
    timeline_visit(timeline, grain_ns, print_slice, &(struct slice_printer){trace, 0, starts});
    for (size_t i = 0; i < trace->view->functions.count; i++)
        free(starts[i]);
}

static bool is_in_range(const struct view *view, uint64_t time_ns)
{
    return time_ns >= view->filter->from_ns && time_ns < view->filter->to_ns;
}

static void print_counters(struct trace *trace, size_t max_bytes)
{
    const struct profile *profile = trace->view->profile;
    size_t stride = profile->counters.count * COUNTER_BYTES * COUNTER_SHARE / max_bytes + 1;
    AUTO_FREE size_t *seen = ecalloc(profile->strings.count, sizeof *seen);
    vec_each(counter, &profile->counters) {
        if (!is_in_range(trace->view, counter->time_ns) || seen[counter->name]++ % stride)
            continue;
        cJSON *event = trace_event(profile_text(profile, counter->name), "counter", "C");
        cJSON_AddNumberToObject(cJSON_AddObjectToObject(event, "args"), "value",
                                (double)counter->thousandths / 1000);
        print_at(trace, event, counter->pid, counter->pid, counter->time_ns);
    }
}

static void print_instant(struct trace *trace, const char *text, const char *scope, uint64_t pid,
                          uint64_t tid, uint64_t time_ns)
{
    cJSON *event = trace_event(text, "marker", "I");
    cJSON_AddStringToObject(event, "s", scope);
    print_at(trace, event, pid, tid, time_ns);
}

static void print_markers_and_gaps(struct trace *trace)
{
    const struct profile *profile = trace->view->profile;
    vec_each(marker, &profile->markers)
        if (is_in_range(trace->view, marker->time_ns))
            print_instant(trace, profile_text(profile, marker->text), marker->tid ? "t" : "p",
                          marker->pid, marker->tid ? marker->tid : marker->pid, marker->time_ns);
    vec_each(gap, &profile->gaps) {
        const uint64_t edges_ns[] = {
            max_u64(excess(gap->time_ns, gap->length_ns), trace->view->filter->from_ns),
            min_u64(gap->time_ns, trace->view->filter->to_ns)};
        for (size_t edge = 0; edge < 2 && edges_ns[0] < edges_ns[1]; edge++) {
            cJSON *event = trace_event(profile_text(profile, gap->reason), "gap", edge ? "e" : "b");
            cJSON_AddNumberToObject(event, "id", (double)(gap - profile->gaps.items + 1));
            print_at(trace, event, profile->run.pid, profile->run.pid, edges_ns[edge]);
        }
    }
}

/* NULL if nothing was left out. */
static char *describe_losses(uint64_t grain_ns, const struct event_plan *plan)
{
    if (!grain_ns && !plan->least_ns && plan->stride == 1)
        return NULL;
    AUTO_FREE char *samples = easprintf(" to %s", text_duration(grain_ns).text);
    AUTO_FREE char *spans =
        easprintf(", without the spans under %s", text_duration(plan->least_ns).text);
    AUTO_FREE char *points =
        easprintf(", with 1 in %zu instants and counter values", (size_t)plan->stride);
    return easprintf("timeline coarsened%s%s%s", grain_ns ? samples : "",
                     plan->least_ns ? spans : "", plan->stride > 1 ? points : "");
}

char *export_trace(FILE *out, const struct view *view, enum trace_dialect dialect, size_t max_bytes)
{
    uint64_t pid = view->profile->run.pid;
    CLEANUP(timeline_deinit) struct timeline timeline;
    timeline_init(&timeline, view);
    struct trace trace = {out, view, dialect};
    struct event_plan plan = trace_plan_events(view, dialect, max_bytes / 2);
    size_t sample_bytes = excess(max_bytes - max_bytes / COUNTER_SHARE, plan.bytes) + 2;
    sample_bytes /= dialect == DIALECT_CATAPULT ? 2 : 1;
    uint64_t grain_ns = choose_grain(&trace, &timeline, sample_bytes);
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    print_names(&trace, &timeline);
    char *losses = describe_losses(grain_ns, &plan);
    if (losses) {
        AUTO_FREE char *text = easprintf("sprof: %s", losses);
        print_instant(&trace, text, "g", pid, pid, view->filter->from_ns);
    }
    print_slices(&trace, &timeline, grain_ns);
    trace_print_events(&trace, &plan);
    print_counters(&trace, max_bytes);
    print_markers_and_gaps(&trace);
    if (dialect == DIALECT_CATAPULT)
        catapult_print_samples(&trace, &timeline, sample_bytes);
    fputs("\n]", out);
    if (dialect == DIALECT_CATAPULT)
        catapult_print_stack_frames(&trace, &timeline);
    fputs("}\n", out);
    map_deinit(&trace.named);
    return losses;
}
