#include "export/flows.h"

#include "base/clock.h"

enum {
    FLOW_BYTES = 400,
    SPAN_BITS = 64,
};

/* A merged file has no times. */
static bool is_drawn(const struct view *view, const struct wake *wake)
{
    struct profile_sample wait = wake_as_sample(wake);
    return !view->profile->run.merged && wake->waker_thread &&
           view->thread_is_shown.items[wake->waker_thread] && wake->time_ns < view->filter->to_ns &&
           view_value(view, &wait);
}

struct flow_plan flows_plan(const struct view *view, size_t max_bytes)
{
    size_t counts[SPAN_BITS] = {0}; /* by the highest bit of the span, which is not 0 */
    vec_each(wake, &view->profile->wakes.wakes)
        if (is_drawn(view, wake))
            counts[SPAN_BITS - 1 - __builtin_clzll(wake->span_ns)]++;
    struct flow_plan plan = {0};
    for (int bit = SPAN_BITS - 2; bit >= 0 && !plan.least_ns; bit--) {
        if (plan.bytes + counts[bit] * FLOW_BYTES > max_bytes)
            plan.least_ns = UINT64_C(2) << bit;
        else
            plan.bytes += counts[bit] * FLOW_BYTES;
    }
    return plan;
}

static void begin_event(struct trace *trace, const char *phase, uint32_t thread, uint64_t time_ns)
{
    uint64_t tid = trace_name_track(trace, thread, 0, "");
    json_new_line(&trace->json);
    json_begin_object(&trace->json, NULL);
    json_word(&trace->json, "name", "wake-up");
    json_word(&trace->json, "cat", "wake");
    json_word(&trace->json, "ph", phase);
    json_integer(&trace->json, "pid", profile_process_of(trace->view->profile, thread)->pid);
    json_integer(&trace->json, "tid", tid);
    json_thousandths(&trace->json, "ts", time_ns - time_ns % MICROSECOND);
}

/* Viewers tie each end of a flow to a slice, and drop it if there is none. No sample may have seen
 * the thread at that moment, so an instant stands in. */
static void print_end(struct trace *trace, const char *phase, uint32_t thread,
                      const struct wake *wake)
{
    begin_event(trace, "i", thread, wake->time_ns);
    json_word(&trace->json, "s", "t");
    chrome_end(&trace->json);
    begin_event(trace, phase, thread, wake->time_ns);
    json_integer(&trace->json, "id",
                 (uint64_t)(wake - trace->view->profile->wakes.wakes.items) + 1);
    if (*phase == 'f')
        json_word(&trace->json, "bp", "e");
    chrome_end(&trace->json);
}

void flows_print(struct trace *trace, const struct flow_plan *plan)
{
    vec_each(wake, &trace->view->profile->wakes.wakes) {
        if (wake->span_ns < plan->least_ns || !is_drawn(trace->view, wake))
            continue;
        print_end(trace, "s", wake->waker_thread, wake);
        print_end(trace, "f", wake->thread, wake);
    }
}
