#include "runtime/tasks.h"

#include "runtime/emit.h"
#include "runtime/settings.h"
#include "runtime/thread_writer.h"

void task_begin(struct ring_message message, const void *caller)
{
    /* Kept with no profiler too, since one may come in the middle of a security task. */
    this_thread.task_depth++;
    if (message.event.category == SPROF_CAT_SECURITY && !this_thread.secure_depth)
        this_thread.secure_depth = this_thread.task_depth;
    struct thread_writer *thread =
        gate_poll() ? thread_writer_claim() : thread_writer_claim_existing();
    if (!thread)
        return;
    uint64_t least_ns =
        message.event.category == SPROF_CAT_WAIT ? RELAXED(settings.min_wait_ns) : 0;
    struct open_span *span = span_stack_push(&thread->tasks);
    if (span) {
        span->token = thread_records() ? emit_with(thread, &message, WHILE_RECORDING, caller) : 0;
        span->keep_from_ns = least_ns ? clock_now_ns() + min_u64(least_ns, INT64_MAX) : 0;
    }
    thread_writer_release();
}

void sprof_task_begin(enum sprof_category category, const char *name, const char *detail)
{
    task_begin(
        (struct ring_message){.event = {.kind = SPROF_PHASE_BEGIN, .category = (uint8_t)category},
                              .name = name,
                              .detail = detail},
        CALLER);
}

/* Whether the span at this depth was begun in the writer's present ring, and has not ended. */
static bool is_open_in(const struct ring_writer *writer, uint32_t depth)
{
    return depth && ring_writer_is_current(writer) && writer->depth >= depth;
}

static void discard(struct thread_writer *thread, uint64_t token)
{
    for (enum sink sink = 0; sink < SINK_COUNT; sink++) {
        struct ring_writer *writer = &thread->ring_writers[sink];
        uint32_t depth = token_depth(token, sink);
        if (!is_open_in(writer, depth))
            continue;
        ring_writer_end_span(writer, depth + 1);
        ring_writer_write(writer, &(struct ring_message){.event.kind = RING_DISCARD});
        writer->depth--;
    }
    SET_RELAXED(thread->event_count, RELAXED(thread->event_count) - 1);
}

void sprof_task_end(void)
{
    if (this_thread.secure_depth == this_thread.task_depth)
        this_thread.secure_depth = 0;
    if (this_thread.task_depth)
        this_thread.task_depth--;
    struct thread_writer *thread = thread_writer_claim_existing();
    if (!thread)
        return;
    const struct open_span *span = span_stack_top(&thread->tasks);
    if (span && span->token && span->keep_from_ns && clock_now_ns() < span->keep_from_ns)
        discard(thread, span->token);
    else if (span)
        thread_writer_end_span(thread, span->token);
    span_stack_pop(&thread->tasks);
    thread_writer_release();
}

/* Content may be any bytes, so all but printable ASCII is spelt as \xNN. */
static const char *capture(struct thread_writer *thread, const unsigned char *bytes, uint64_t size)
{
    static const char digits[] = "0123456789abcdef";
    size_t count =
        bytes && !this_thread.secure_depth ? min_u64(size, RELAXED(settings.capture_size)) : 0;
    char *at = thread->content;
    for (size_t i = 0; i < count; i++) {
        if (bytes[i] >= ' ' && bytes[i] <= '~' && bytes[i] != '\\')
            *at++ = (char)bytes[i];
        else
            at = mempcpy(at, (char[]){'\\', 'x', digits[bytes[i] >> 4], digits[bytes[i] & 15]}, 4);
    }
    *at = '\0';
    return thread->content;
}

void sprof_task_bytes(const void *content, uint64_t size)
{
    /* What a failed read or write returns is no number of bytes. */
    struct thread_writer *thread = size <= INT64_MAX ? thread_writer_claim_existing() : NULL;
    if (!thread)
        return;
    const struct open_span *span = span_stack_top(&thread->tasks);
    for (enum sink sink = 0; span && sink < SINK_COUNT; sink++) {
        struct ring_writer *writer = &thread->ring_writers[sink];
        uint32_t depth = token_depth(span->token, sink);
        if (is_open_in(writer, depth))
            ring_writer_write(
                writer,
                &(struct ring_message){
                    .event = {.kind = RING_BYTES, .id = writer->depth - depth, .size = size},
                    .content = thread_records() ? capture(thread, content, size) : ""});
    }
    thread_writer_release();
}
