/* Tasks: scopes with a category, a detail, and bytes. */
#include "runtime/spans.h"

void task_begin(struct ring_message message, const void *caller)
{
    /* Kept with no profiler too, since one may come in the middle of a security task. */
    local.task_depth++;
    if (message.event.category == SPROF_CAT_SECURITY && !local.secure_depth)
        local.secure_depth = local.task_depth;
    struct pen *pen = gate_is_live() ? pen_pick_up() : pen_pick_up_to_end();
    if (!pen)
        return;
    uint64_t least_ns = message.event.category == SPROF_CAT_WAIT ? RELAXED(runtime.min_wait_ns) : 0;
    struct mark *mark = marks_push(&pen->tasks);
    if (mark) {
        mark->token = thread_records() ? pen_emit(pen, &message, WHILE_RECORDING, caller) : 0;
        mark->keep_from_ns = least_ns ? clock_now_ns() + min_u64(least_ns, INT64_MAX) : 0;
    }
    pen_put_down();
}

void sprof_task_begin(enum sprof_category category, const char *name, const char *detail)
{
    task_begin((struct ring_message){{SPROF_PHASE_BEGIN, (uint8_t)category}, NULL, name, detail},
               CALLER);
}

static void discard(struct pen *pen, uint64_t token)
{
    for (enum sink sink = 0; sink < SINK_COUNT; sink++) {
        struct lane *lane = &pen->lanes[sink];
        uint32_t depth = token_depth(token, sink);
        if (!depth || !lane_is_current(lane) || lane->depth < depth)
            continue;
        lane_end(lane, depth + 1);
        lane_write(lane, &(struct ring_message){.event.kind = RING_DISCARD});
        lane->depth--;
    }
    SET_RELAXED(pen->event_count, RELAXED(pen->event_count) - 1);
}

void sprof_task_end(void)
{
    if (local.secure_depth == local.task_depth)
        local.secure_depth = 0;
    local.task_depth -= local.task_depth > 0;
    struct pen *pen = pen_pick_up_to_end();
    if (!pen)
        return;
    const struct mark *mark = marks_top(&pen->tasks);
    if (mark && mark->token && mark->keep_from_ns && clock_now_ns() < mark->keep_from_ns)
        discard(pen, mark->token);
    else if (mark)
        pen_end(pen, mark->token);
    pen->tasks.count -= pen->tasks.count > 0;
    pen_put_down();
}

/* Content may be any bytes, so all but printable ASCII is spelt as \xNN. */
static const char *captured(struct pen *pen, const unsigned char *bytes, uint64_t size)
{
    static const char digits[] = "0123456789abcdef";
    size_t count = bytes && !local.secure_depth ? min_u64(size, RELAXED(runtime.capture_size)) : 0;
    char *at = pen->content;
    for (size_t i = 0; i < count; i++) {
        if (bytes[i] >= ' ' && bytes[i] <= '~' && bytes[i] != '\\')
            *at++ = (char)bytes[i];
        else
            at = mempcpy(at, (char[]){'\\', 'x', digits[bytes[i] >> 4], digits[bytes[i] & 15]}, 4);
    }
    *at = '\0';
    return pen->content;
}

void sprof_task_bytes(const void *content, uint64_t size)
{
    /* What a failed read or write returns is no number of bytes. */
    struct pen *pen = size <= INT64_MAX ? pen_pick_up_to_end() : NULL;
    if (!pen)
        return;
    const struct mark *mark = marks_top(&pen->tasks);
    for (enum sink sink = 0; mark && sink < SINK_COUNT; sink++) {
        struct lane *lane = &pen->lanes[sink];
        uint32_t depth = token_depth(mark->token, sink);
        if (depth && lane_is_current(lane) && lane->depth >= depth)
            lane_write(lane, &(struct ring_message){
                                 .event = {RING_BYTES, .id = lane->depth - depth, .size = size},
                                 .content = thread_records() ? captured(pen, content, size) : ""});
    }
    pen_put_down();
}
