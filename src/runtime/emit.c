#include "runtime/emit.h"

#include "runtime/client.h"
#include "runtime/quiet.h"
#include "runtime/settings.h"
#include "runtime/thread_writer.h"

static void attach_stack(struct thread_writer *thread, struct ring_writer *writer,
                         struct ring_message *message)
{
    const struct stack_sample *stack = &thread->stack;
    if (stack->cut)
        message->event.flags |= RING_STACK_CUT;
    if (writer->sink == SINK_FILE) {
        message->stack = thread->stack_text;
        message->event.stack_size =
            (uint16_t)stack_describe(stack, thread->stack_text, sizeof thread->stack_text);
        return;
    }
    /* sprof reads the addresses later, perhaps after a dlclose or this process's end. */
    if (writer->modules_seen != stack->module_changes) {
        QUIETLY();
        client_ask(REQUEST_MAPS, ASK_TIMEOUT_NS, NULL);
    }
    writer->modules_seen = stack->module_changes;
    message->stack = stack->frames;
    message->event.stack_size = (uint16_t)(stack->count * sizeof *stack->frames);
}

uint64_t emit_with(struct thread_writer *thread, struct ring_message *message,
                   enum delivery delivery, const void *caller)
{
    bool with_stack = caller && RELAXED(settings.with_stacks);
    bool has_captured = false;
    uint64_t token = 0;
    for (enum sink sink = 0; sink < SINK_COUNT; sink++) {
        struct ring_writer *writer = &thread->ring_writers[sink];
        enum ring_state state = ring_writer_prepare(writer, sink);
        if (state == RING_CLOSED || (state == RING_PAUSED && delivery == WHILE_RECORDING))
            continue;
        if (with_stack) {
            if (!has_captured)
                stack_capture(&thread->stack, caller);
            has_captured = true;
            attach_stack(thread, writer, message);
        }
        if (!ring_writer_write(writer, message))
            continue;
        uint32_t depth = 1;
        if (message->event.kind == SPROF_PHASE_BEGIN)
            depth = ++writer->depth;
        token |= token_of(sink, depth);
    }
    bool is_programs_event = message->event.kind < RING_BYTES;
    if (token && is_programs_event)
        thread_writer_count_event(thread);
    return token;
}

bool emit(struct ring_message message, enum delivery delivery, const void *caller)
{
    if (!gate_poll() || (delivery == WHILE_RECORDING && !thread_records()))
        return false;
    struct thread_writer *thread = thread_writer_claim();
    if (!thread)
        return false;
    bool written = emit_with(thread, &message, delivery, caller);
    thread_writer_release();
    return written;
}

int sprof_events_enabled(void)
{
    struct thread_writer *thread = !settings.disabled && gate_poll() ? thread_writer_claim() : NULL;
    if (!thread)
        return false;
    bool enabled =
        ring_writer_prepare(&thread->ring_writers[SINK_FILE], SINK_FILE) == RING_RECORDING ||
        ring_writer_prepare(&thread->ring_writers[SINK_PROFILER], SINK_PROFILER) == RING_RECORDING;
    thread_writer_release();
    return enabled;
}

int sprof_thread_enabled(void)
{
    return !this_thread.suspended && sprof_events_enabled();
}
