/* The events that a program sent, with their two ends put together. They may be too many to hold,
 * so each pass reads them from the file again. */
#pragma once

#include <sprof/sprof.h>

#include "profile/view.h"

/* What is alive of one type of object, in one process. */
struct live_type {
    uint32_t process, name;
    uint64_t count, bytes;
};

#define EVENT_CALL ((enum sprof_phase)SPR_PHASE_CALL)

/* By phase:
 *   BEGIN, COMPLETE, ASYNC_BEGIN   a whole span, given at its end
 *   EVENT_CALL a traced call; its id is the view's function
 *   FRAME      a mark at `start_ns + duration_ns`; the duration is 0 for the first
 *   CREATE     an object, at its creation
 *   DESTROY    the same with its life as the duration; unfinished if it was never destroyed
 *   COUNTER    also the live bytes, after each change
 *   DUMP       with `types`, of which those of its own process count */
struct event {
    enum sprof_phase phase;
    enum sprof_category category;
    uint32_t label; /* 0 for what is derived from other events */
    const char *name;
    uint32_t thread, end_thread, detail, content, stack, depth;
    uint64_t start_ns, duration_ns, self_ns, id, size;
    double value;
    uint32_t weight; /* a sampled heap block stands for this many, and has their size; else 0 */
    bool unfinished;
    bool is_recursive; /* it lies inside a span with the same label */
    const struct live_type *types;
    size_t type_count;
};

static inline bool event_is_span(const struct event *event)
{
    return event->phase == SPROF_PHASE_BEGIN || event->phase == SPROF_PHASE_COMPLETE ||
           event->phase == SPROF_PHASE_ASYNC_BEGIN || event->phase == SPROF_PHASE_DESTROY ||
           event->phase == EVENT_CALL;
}

/* Whether it is a stretch of a thread's time that has a name: a span, a frame or a traced call. */
static inline bool event_is_scope(const struct event *event)
{
    if (event->phase == SPROF_PHASE_FRAME)
        return event->duration_ns;
    return event_is_span(event) && event->phase != SPROF_PHASE_DESTROY;
}

typedef void event_visitor(void *context, const struct event *event);

static inline bool event_is_heap_block(const struct event *event)
{
    return event->category == SPROF_CAT_MEMORY &&
           (event->phase == SPROF_PHASE_CREATE || event->phase == SPROF_PHASE_DESTROY);
}

/* What a heap block surely adds to a peak, at the moment that it is made. The others that it stands
 * for may all have been freed by then, and a maximum would favour every such overestimate. */
static inline uint64_t event_own_size(const struct event *event)
{
    return event->size / max_u64(event->weight, 1);
}

/* Whether an object, as its DESTROY gives it, was still there when the view's time ended. */
static inline bool event_is_left(const struct view *view, const struct event *event)
{
    return event->unfinished || event->start_ns + event->duration_ns >= view->filter->to_ns;
}

/* Whether the view's threads and times admit it. */
bool event_is_shown(const struct view *view, const struct event *event);

/* Gives each event that is shown, except sampled heap blocks, which mean something only in sums. */
void events_visit(const struct view *view, event_visitor *visit, void *context);

/* Gives the two ends of every heap block, shown or not. */
void events_visit_heap(const struct view *view, event_visitor *visit, void *context);

/* The names from a view's node outward; to be freed. */
char *event_stack_text(const struct view *view, uint32_t node);
