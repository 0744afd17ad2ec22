/* Only nested X slices give a flame chart in every viewer. They carry no args, which speedscope
 * would add to the name, and each ends a microsecond early, since slices that touch corrupt it. */
#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "export/catapult.h"
#include "export/count_marks.h"
#include "export/flows.h"
#include "export/trace_events.h"

enum {
    SLICE_OVERHEAD_BYTES = 90,
    STATE_NAME_BYTES = 24,
    COUNTER_BYTES = 120,
    COUNTER_SHARE = 10, /* counters get at most this fraction of the file */
    FLOW_SHARE = 10,
};

struct slice_printer {
    struct trace *trace;
    const struct timeline *timeline;
};

struct slice_budget {
    const struct view *view;
    size_t bytes_left;
};

/* An event of sprof's own. Like a slice, it lies on a whole microsecond. */
static struct chrome_event event_at(const char *name, unsigned category, uint64_t pid, uint64_t tid,
                                    uint64_t time_ns)
{
    return (struct chrome_event){.name = name,
                                 .category = category,
                                 .pid = pid,
                                 .tid = tid,
                                 .time_ns = time_ns - time_ns % MICROSECOND};
}

/* One pid has several names when it runs exec. The last is shown. */
static void print_names(struct trace *trace, const struct timeline *timeline)
{
    for (uint32_t id = (uint32_t)trace->view->profile->threads.count - 1; id > 0; id--)
        if (timeline->first_of[id] != timeline->first_of[id + 1])
            trace_name_track(trace, id, timeline->track_of[id], "");
}

static bool print_slice(void *context, const struct slice *slice)
{
    static const unsigned category_of[VALUE_KIND_COUNT] = {[VALUE_USER] = CATEGORY_SAMPLE,
                                                           [VALUE_KERNEL] = CATEGORY_KERNEL,
                                                           [VALUE_WAIT] = CATEGORY_SAMPLED_WAIT,
                                                           [VALUE_RUNNABLE] = CATEGORY_RUNNABLE};
    const struct slice_printer *printer = context;
    const struct view *view = printer->trace->view;
    AUTO_FREE char *state = slice->state ? profile_state_name(view->profile, slice->state) : NULL;
    struct chrome_event event = {
        .name = state ? state : view->functions.items[slice->function].name,
        .category = category_of[slice->state ? slice->state->kind : VALUE_USER],
        .pid = profile_process_of(view->profile, slice->thread)->pid,
        .tid = timeline_tid(printer->timeline, slice->thread),
        .time_ns = slice->start_us * MICROSECOND};
    chrome_slice(&printer->trace->json, &event,
                 (slice->end_us - slice->start_us - 1) * MICROSECOND);
    return true;
}

static bool spend_on_slice(void *context, const struct slice *slice)
{
    struct slice_budget *budget = context;
    const char *name = budget->view->functions.items[slice->function].name;
    size_t name_bytes = slice->state ? STATE_NAME_BYTES : strlen(name);
    budget->bytes_left = saturating_sub(budget->bytes_left, SLICE_OVERHEAD_BYTES + name_bytes);
    return budget->bytes_left;
}

static bool slices_fit(const struct timeline *timeline, uint64_t grain_ns, size_t max_bytes)
{
    struct slice_budget budget = {.view = timeline->view, .bytes_left = max_bytes};
    return timeline_visit(timeline, grain_ns, spend_on_slice, &budget);
}

static uint64_t choose_grain(const struct timeline *timeline, size_t max_bytes)
{
    const struct profile *profile = timeline->view->profile;
    uint64_t grain_ns = 0;
    while (grain_ns <= profile->duration_ns && !slices_fit(timeline, grain_ns, max_bytes))
        grain_ns = 2 * (grain_ns ? grain_ns : profile->run.period_ns);
    return grain_ns;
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
        struct chrome_event event = event_at(profile_text(profile, counter->name), CATEGORY_COUNTER,
                                             counter->pid, counter->pid, counter->time_ns);
        chrome_counter(&trace->json, &event, (double)counter->thousandths / 1000);
    }
}

static void print_markers(struct trace *trace)
{
    const struct profile *profile = trace->view->profile;
    vec_each(marker, &profile->markers) {
        struct chrome_event event =
            event_at(profile_text(profile, marker->text), CATEGORY_MARKER, marker->pid,
                     marker->tid ? marker->tid : marker->pid, marker->time_ns);
        if (is_in_range(trace->view, marker->time_ns))
            chrome_instant(&trace->json, &event, marker->tid ? "t" : "p");
    }
}

static void print_gap_edge(struct trace *trace, const struct spr_gap *gap, const char *phase,
                           uint64_t time_ns)
{
    const struct profile *profile = trace->view->profile;
    struct chrome_event event = event_at(profile_text(profile, gap->reason), CATEGORY_GAP,
                                         profile->run.pid, profile->run.pid, time_ns);
    chrome_begin(&trace->json, &event, phase);
    json_integer(&trace->json, "id", (uint64_t)(gap - profile->gaps.items + 1));
    chrome_end(&trace->json);
}

static void print_gaps(struct trace *trace)
{
    const struct view *view = trace->view;
    vec_each(gap, &view->profile->gaps) {
        uint64_t start_ns =
            max_u64(saturating_sub(gap->time_ns, gap->length_ns), view->filter->from_ns);
        uint64_t end_ns = min_u64(gap->time_ns, view->filter->to_ns);
        if (start_ns >= end_ns)
            continue;
        print_gap_edge(trace, gap, "b", start_ns);
        print_gap_edge(trace, gap, "e", end_ns);
    }
}

/* How the samples are made to fit. */
struct sample_plan {
    uint64_t grain_ns; /* of slices */
    size_t stride;     /* of a counter's marks */
};

static struct sample_plan plan_samples(const struct timeline *timeline, size_t max_bytes)
{
    if (timeline->view->profile->unit.is_time)
        return (struct sample_plan){.grain_ns = choose_grain(timeline, max_bytes), .stride = 1};
    return (struct sample_plan){.stride = count_marks_stride(timeline, max_bytes)};
}

/* NULL if nothing was left out. */
static char *describe_losses(const struct sample_plan *samples, const struct event_plan *events,
                             const struct flow_plan *flows)
{
    AUTO_FREE char *losses = NULL;
    size_t size;
    FILE *out = eopen_memstream(&losses, &size);
    if (samples->grain_ns)
        fprintf(out, " to %s", text_duration(samples->grain_ns).text);
    if (samples->stride > 1)
        fprintf(out, " to 1 in %zu samples", samples->stride);
    if (events->least_ns)
        fprintf(out, ", without the spans under %s", text_duration(events->least_ns).text);
    if (events->stride > 1)
        fprintf(out, ", with 1 in %zu instants and counter values", (size_t)events->stride);
    if (flows->least_ns)
        fprintf(out, ", without the wake-ups of waits under %s",
                text_duration(flows->least_ns).text);
    fclose(out);
    return size ? easprintf("timeline coarsened%s", losses) : NULL;
}

char *export_trace(FILE *out, const struct view *view, enum trace_dialect dialect, size_t max_bytes)
{
    uint64_t pid = view->profile->run.pid;
    CLEANUP(timeline_deinit) struct timeline timeline;
    timeline_init(&timeline, view);
    char buffer[BUFSIZ];
    struct trace trace = {.json = {.buffer = buffer,
                                   .capacity = sizeof buffer,
                                   .drain = json_drain_to_file,
                                   .context = out},
                          .view = view,
                          .dialect = dialect};
    struct event_plan plan = trace_plan_events(view, dialect, max_bytes / 2);
    struct flow_plan flows = flows_plan(view, max_bytes / FLOW_SHARE);
    size_t sample_bytes =
        saturating_sub(max_bytes - max_bytes / COUNTER_SHARE, plan.bytes + flows.bytes) + 2;
    sample_bytes /= dialect == DIALECT_CATAPULT ? 2 : 1;
    struct sample_plan samples = plan_samples(&timeline, sample_bytes);
    json_begin_object(&trace.json, NULL);
    json_word(&trace.json, "displayTimeUnit", "ms");
    json_begin_array(&trace.json, "traceEvents");
    print_names(&trace, &timeline);
    char *losses = describe_losses(&samples, &plan, &flows);
    if (losses) {
        AUTO_FREE char *text = easprintf("sprof: %s", losses);
        struct chrome_event notice =
            event_at(text, CATEGORY_MARKER, pid, pid, view->filter->from_ns);
        chrome_instant(&trace.json, &notice, "g");
    }
    if (view->profile->unit.is_time)
        timeline_visit(&timeline, samples.grain_ns, print_slice,
                       &(struct slice_printer){&trace, &timeline});
    else
        count_marks_print(&trace, &timeline, samples.stride);
    flows_print(&trace, &flows);
    trace_print_events(&trace, &plan);
    print_counters(&trace, max_bytes);
    print_markers(&trace);
    print_gaps(&trace);
    if (dialect == DIALECT_CATAPULT)
        catapult_print_samples(&trace, &timeline, sample_bytes);
    json_end_array(&trace.json);
    if (dialect == DIALECT_CATAPULT)
        catapult_print_stack_frames(&trace, &timeline);
    json_end_object(&trace.json);
    json_flush(&trace.json);
    fputc('\n', out);
    map_deinit(&trace.named);
    return losses;
}
