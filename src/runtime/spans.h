/* What scopes and tasks share: spans that nest on one thread. */
#pragma once

#include "runtime/runtime.h"

/* Spans inside this one that are still open, as after a longjmp, end with it. */
ALWAYS_INLINE void lane_end(struct lane *lane, uint32_t depth)
{
    if (!depth || !lane_is_current(lane))
        return;
    uint64_t time = lane_time(lane);
    while (lane->depth >= depth) {
        uint32_t count = (uint32_t)min_u64(lane->depth - depth + 1, RING_MAX_ARGUMENT);
        bool has_room = LIKELY(lane->at != lane->limit) || lane_advance(lane);
        lane->depth -= count;
        if (has_room) {
            *lane->at = ring_word(RING_END, count, time);
            lane_publish(lane, lane->at + 1);
        }
    }
}

ALWAYS_INLINE void pen_end(struct pen *pen, uint64_t token)
{
    lane_end(&pen->lanes[SINK_PROFILER], token_depth(token, SINK_PROFILER));
    lane_end(&pen->lanes[SINK_FILE], token_depth(token, SINK_FILE));
}

/* A thread that has no pen has begun nothing. */
ALWAYS_INLINE struct pen *pen_pick_up_to_end(void)
{
    return pen_at_hand() ? pen_pick_up() : NULL;
}

/* NULL past the limit, where the span is lost. */
ALWAYS_INLINE struct mark *marks_push(struct marks *marks)
{
    if (UNLIKELY(marks->count++ >= MAX_MARKS)) {
        count_loss();
        return NULL;
    }
    return &marks->items[marks->count - 1];
}

ALWAYS_INLINE struct mark *marks_top(struct marks *marks)
{
    return marks->count - 1 < MAX_MARKS ? &marks->items[marks->count - 1] : NULL;
}
