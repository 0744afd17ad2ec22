/* Only nested X slices give a flame chart in every viewer. They carry no args, which speedscope
 * would add to the name, and each ends a microsecond early, since slices that touch corrupt it. */
#include "base/clock.h"
#include "base/json.h"
#include "base/map.h"
#include "base/numbers.h"
#include "base/text.h"
#include "export/export.h"
#include "export/slices.h"

enum {
    SLICE_OVERHEAD_BYTES = 90,
    COUNTER_BYTES = 120,
    COUNTER_SHARE = 10, /* counters get at most this fraction of the file */
};

struct trace {
    FILE *out;
    const struct view *view;
    bool has_events;
    size_t bytes_left;
    char **slice_starts; /* for each function, its events' JSON up to the numbers */
    uint64_t main_pid;
};

static void begin_event(struct trace *trace)
{
    fputs_unlocked(trace->has_events ? ",\n" : "\n", trace->out);
    trace->has_events = true;
}

static cJSON *event_named(const char *name, const char *category, const char *phase)
{
    cJSON *event = cJSON_CreateObject();
    cJSON_AddStringToObject(event, "name", name);
    cJSON_AddStringToObject(event, "cat", category);
    cJSON_AddStringToObject(event, "ph", phase);
    return event;
}

/* Takes `event`. */
static void print_event(struct trace *trace, cJSON *event, uint64_t pid, uint64_t tid,
                        uint64_t time_ns)
{
    uint64_t time_us = time_ns / MICROSECOND;
    cJSON_AddNumberToObject(event, "pid", (double)pid);
    cJSON_AddNumberToObject(event, "tid", (double)tid);
    cJSON_AddNumberToObject(event, "ts", (double)time_us);
    AUTO_FREE char *text = json_text(event);
    begin_event(trace);
    fputs_unlocked(text, trace->out);
}

static void print_name(struct trace *trace, const char *kind, const char *key, uint64_t text,
                       uint64_t pid, uint64_t tid)
{
    cJSON *event = event_named(kind, "__metadata", "M");
    cJSON_AddStringToObject(cJSON_AddObjectToObject(event, "args"), key,
                            profile_text(trace->view->profile, text));
    print_event(trace, event, pid, tid, 0);
}

/* One pid has several names when it runs exec. The last is shown. */
static void print_names(struct trace *trace, const struct timeline *timeline)
{
    const struct profile *profile = trace->view->profile;
    struct map named = {0};
    for (size_t id = profile->threads.count - 1; id > 0; id--) {
        const struct spr_thread *thread = &profile->threads.items[id];
        const struct spr_process *process = profile_process_of(profile, id);
        if (timeline->first_of[id] == timeline->first_of[id + 1])
            continue;
        uint64_t process_key = map_pair((uint32_t)process->pid, 0);
        uint64_t thread_key = map_pair((uint32_t)process->pid, (uint32_t)thread->tid);
        if (!map_get(&named, process_key).number) {
            print_name(trace, "process_name", "name", process->name, process->pid, process->pid);
            print_name(trace, "process_labels", "labels", process->command, process->pid,
                       process->pid);
        }
        if (!map_get(&named, thread_key).number)
            print_name(trace, "thread_name", "name", thread->name, process->pid, thread->tid);
        map_put_number(&named, process_key, 1);
        map_put_number(&named, thread_key, 1);
    }
    map_deinit(&named);
}

static char *slice_start(const char *name, const char *category)
{
    char *text = json_text(event_named(name, category, "X"));
    text[strlen(text) - 1] = '\0'; /* the object stays open */
    return text;
}

static void print_number(FILE *out, const char *key, uint64_t number)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + number % 10);
    while (number /= 10);
    fputs_unlocked(key, out);
    fwrite_unlocked(digits + at, 1, sizeof digits - at, out);
}

/* Slices are nearly all of a trace, so cJSON prints each name once, and the numbers are added. */
static bool print_slice(void *context, const struct slice *slice)
{
    struct trace *trace = context;
    const struct profile *profile = trace->view->profile;
    char **start = &trace->slice_starts[slice->function];
    if (!slice->function) {
        AUTO_FREE char *name = export_wait_name(profile, slice->syscall);
        free(*start);
        *start = slice_start(name, "wait");
    } else if (!*start) {
        *start = slice_start(trace->view->functions.items[slice->function].name, "sample");
    }
    begin_event(trace);
    fputs_unlocked(*start, trace->out);
    print_number(trace->out, ",\"pid\":", profile_process_of(profile, slice->thread)->pid);
    print_number(trace->out, ",\"tid\":", profile->threads.items[slice->thread].tid);
    print_number(trace->out, ",\"ts\":", slice->start_us);
    print_number(trace->out, ",\"dur\":", slice->end_us - slice->start_us - 1);
    fputc_unlocked('}', trace->out);
    return true;
}

static bool measure_slice(void *context, const struct slice *slice)
{
    struct trace *trace = context;
    size_t size = SLICE_OVERHEAD_BYTES + strlen(trace->view->functions.items[slice->function].name);
    trace->bytes_left = excess(trace->bytes_left, size);
    return trace->bytes_left;
}

static uint64_t choose_grain(struct trace *trace, const struct timeline *timeline, size_t max_bytes)
{
    const struct profile *profile = trace->view->profile;
    uint64_t grain_ns = 0;
    for (;; grain_ns = 2 * (grain_ns ? grain_ns : profile->run.period_ns)) {
        trace->bytes_left = max_bytes;
        if (grain_ns > profile->duration_ns ||
            timeline_visit(timeline, grain_ns, measure_slice, trace))
            return grain_ns;
    }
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
        cJSON *event = event_named(profile_text(profile, counter->name), "counter", "C");
        cJSON_AddNumberToObject(cJSON_AddObjectToObject(event, "args"), "value",
                                (double)counter->thousandths / 1000);
        print_event(trace, event, counter->pid, counter->pid, counter->time_ns);
    }
}

static void print_instant(struct trace *trace, const char *text, const char *scope, uint64_t pid,
                          uint64_t tid, uint64_t time_ns)
{
    cJSON *event = event_named(text, "marker", "I");
    cJSON_AddStringToObject(event, "s", scope);
    print_event(trace, event, pid, tid, time_ns);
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
            cJSON *event = event_named(profile_text(profile, gap->reason), "gap", edge ? "e" : "b");
            cJSON_AddNumberToObject(event, "id", (double)(gap - profile->gaps.items + 1));
            print_event(trace, event, trace->main_pid, trace->main_pid, edges_ns[edge]);
        }
    }
}

uint64_t export_trace(FILE *out, const struct view *view, size_t max_bytes)
{
    const struct profile *profile = view->profile;
    CLEANUP(timeline_deinit) struct timeline timeline;
    timeline_init(&timeline, view);
    AUTO_FREE char **starts = ecalloc(view->functions.count, sizeof *starts);
    struct trace trace = {
        .out = out, .view = view, .slice_starts = starts, .main_pid = profile->run.pid};
    uint64_t grain_ns = choose_grain(&trace, &timeline, max_bytes - max_bytes / COUNTER_SHARE);
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    print_names(&trace, &timeline);
    if (grain_ns) {
        AUTO_FREE char *text =
            easprintf("sprof: timeline coarsened to %s", text_duration(grain_ns).text);
        print_instant(&trace, text, "g", trace.main_pid, trace.main_pid, view->filter->from_ns);
    }
    timeline_visit(&timeline, grain_ns, print_slice, &trace);
    print_counters(&trace, max_bytes);
    print_markers_and_gaps(&trace);
    fputs("\n]}\n", out);
    for (size_t i = 0; i < view->functions.count; i++)
        free(starts[i]);
    return grain_ns;
}
