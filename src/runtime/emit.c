/* Sends a long event to every sink that takes it. */
#include "runtime/runtime.h"

static void attach_stack(struct pen *pen, struct lane *lane, struct ring_message *message)
{
    const struct stack_sample *stack = &pen->stack;
    message->event.flags |= stack->cut ? RING_STACK_CUT : 0;
    if (lane->sink == SINK_FILE) {
        message->stack = pen->stack_text;
        message->event.stack_size =
            (uint16_t)stack_describe(stack, pen->stack_text, sizeof pen->stack_text);
        return;
    }
    /* sprof reads the addresses later, perhaps after a dlclose or this process's end. */
    if (lane->modules_seen != stack->module_changes) {
        QUIETLY();
        client_ask(REQUEST_MAPS, ASK_TIMEOUT_NS, NULL);
    }
    lane->modules_seen = stack->module_changes;
    message->stack = stack->frames;
    message->event.stack_size = (uint16_t)(stack->count * sizeof *stack->frames);
}

uint64_t pen_emit(struct pen *pen, struct ring_message *message, enum delivery delivery,
                  const void *caller)
{
    bool with_stack = caller && RELAXED(runtime.with_stacks);
    bool has_captured = false;
    uint64_t token = 0;
    for (enum sink sink = 0; sink < SINK_COUNT; sink++) {
        struct lane *lane = &pen->lanes[sink];
        enum ring_state state = lane_state(lane, sink);
        if (state == RING_CLOSED || (state == RING_PAUSED && delivery == WHILE_RECORDING))
            continue;
        if (with_stack && !has_captured)
            stack_capture(&pen->stack, caller);
        has_captured = with_stack;
        if (with_stack)
            attach_stack(pen, lane, message);
        if (lane_write(lane, message))
            token |= (uint64_t)(message->event.kind == SPROF_PHASE_BEGIN ? ++lane->depth : 1)
                     << 32 * sink;
    }
    if (token && message->event.kind < RING_BYTES)
        pen_count(pen);
    return token;
}

bool emit(struct ring_message message, enum delivery delivery, const void *caller)
{
    struct pen *pen =
        gate_is_live() && (delivery == ALWAYS || thread_records()) ? pen_pick_up() : NULL;
    if (!pen)
        return false;
    bool written = pen_emit(pen, &message, delivery, caller);
    pen_put_down();
    return written;
}
