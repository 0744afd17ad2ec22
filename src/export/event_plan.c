#include "export/event_plan.h"

#include "base/histogram.h"
#include "base/numbers.h"
#include "profile/events.h"

enum {
    EVENT_BYTES = 95,
    ARGUMENT_BYTES = 30,
    FRAME_BYTES = 24,
    DUMPED_TYPE_BYTES = 180,
};

struct census {
    const struct view *view;
    enum trace_dialect dialect;
    const size_t *name_sizes; /* by label */
    size_t span_bytes[BUCKET_COUNT], all_span_bytes, other_bytes;
};

static void count_event(void *context, const struct event *event)
{
    struct census *census = context;
    const struct profile *profile = census->view->profile;
    size_t size = EVENT_BYTES + (event->phase == EVENT_CALL ? strlen(event->name)
                                                            : census->name_sizes[event->label]);
    if (event->detail || event->size || event->stack || event->phase == SPROF_PHASE_COUNTER)
        size += ARGUMENT_BYTES + strlen(profile_text(profile, event->detail)) +
                strlen(profile_text(profile, event->content)) +
                (size_t)FRAME_BYTES * profile->stacks.items[event->stack].depth +
                DUMPED_TYPE_BYTES * event->type_count;
    bool is_pair = event->phase == SPROF_PHASE_ASYNC_BEGIN || event->phase == SPROF_PHASE_DESTROY ||
                   (event->phase == SPROF_PHASE_BEGIN && census->dialect == DIALECT_CATAPULT);
    size *= is_pair ? 2 : 1;
    /* A frame is a mark and a slice. */
    if (event_is_span(event) || event_is_scope(event)) {
        census->span_bytes[bucket_of(event->duration_ns)] += size;
        census->all_span_bytes += size;
    }
    if (!event_is_span(event) && event->phase != SPROF_PHASE_CREATE)
        census->other_bytes += size;
}

struct event_plan trace_plan_events(const struct view *view, enum trace_dialect dialect,
                                    size_t max_bytes)
{
    AUTO_FREE struct census *census = ecalloc(1, sizeof *census);
    const struct profile *profile = view->profile;
    AUTO_FREE size_t *name_sizes = ecalloc(profile->labels.count, sizeof *name_sizes);
    for (size_t id = 0; id < profile->labels.count; id++)
        name_sizes[id] = strlen(profile_text(profile, profile->labels.items[id].name));
    census->name_sizes = name_sizes;
    census->view = view;
    census->dialect = dialect;
    events_visit(view, count_event, census);
    size_t room = max_u64(saturating_sub(max_bytes, census->all_span_bytes), max_bytes / 3) + 1;
    struct event_plan plan = {.stride = census->other_bytes / room + 1};
    plan.bytes = census->other_bytes / plan.stride;
    for (uint32_t bucket = BUCKET_COUNT; bucket-- > 0;) {
        if (plan.bytes + census->span_bytes[bucket] > max_bytes && census->span_bytes[bucket]) {
            plan.least_ns = bucket_start(bucket + 1);
            break;
        }
        plan.bytes += census->span_bytes[bucket];
    }
    return plan;
}
