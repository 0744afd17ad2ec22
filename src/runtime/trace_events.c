#include "runtime/trace_events.h"

#include "base/numbers.h"
#include "runtime/settings.h"

enum {
    GIVEN_TRACK = 1
};

enum ending {
    ENDED,
    UNFINISHED,
    DISCARDED,
};

/* These need not nest, so they have a track of their own; and one that overlaps there is a pair. */
static void write_given(struct trace_events *trace, struct trace_track *track,
                        struct chrome_event span, uint64_t end_ns)
{
    if (span.time_ns < track->given_end_ns) {
        span.id = chrome_made_up_id(++trace->pairs);
        chrome_async(trace->json, &span, "b", false);
        span.time_ns = end_ns;
        chrome_async(trace->json, &span, "e", false);
        return;
    }
    span.tid = chrome_track_tid(span.tid, GIVEN_TRACK);
    if (!track->has_given_track)
        chrome_name_thread(trace->json, span.pid, span.tid, "spans");
    track->has_given_track = true;
    track->given_end_ns = end_ns;
    chrome_slice(trace->json, &span, end_ns - span.time_ns);
}

/* A frame lasts from the mark before it of the same name. Past so many names, it is only a mark. */
static void write_frame(struct trace_events *trace, struct trace_track *track,
                        struct chrome_event mark)
{
    chrome_frame(trace->json, &mark);
    struct frame_mark *last = trace->frames;
    while (last < trace->frames + TRACE_FRAME_NAMES && last->is_used &&
           strncmp(last->name, mark.name, sizeof last->name) != 0)
        last++;
    if (last == trace->frames + TRACE_FRAME_NAMES)
        return;
    uint64_t end_ns = mark.time_ns;
    mark.time_ns = last->time_ns;
    if (last->is_used && mark.time_ns < end_ns)
        write_given(trace, track, mark, end_ns);
    *last = (struct frame_mark){.is_used = true, .time_ns = end_ns};
    memcpy(last->name, mark.name, strnlen(mark.name, sizeof last->name));
}

/* A span is written when it ends, so before the one around it. Of two that begin at the same time,
 * Perfetto takes the first for the outer one; so an inner one begins at least a nanosecond later.
 */
static void begin_span(struct trace_events *trace, struct trace_track *track,
                       struct chrome_event *span)
{
    if (track->open.count) {
        uint64_t outer_ns = track->open.items[track->open.count - 1].shown.time_ns;
        span->time_ns = track->last_ns = max_u64(track->last_ns, outer_ns + 1);
    }
    bool is_kept = !track->unkept_depth && kept_push(&track->open, SPROF_PHASE_BEGIN, span);
    if (!is_kept) {
        track->unkept_depth++;
        trace->lost++;
    }
}

static void end_span(struct trace_events *trace, struct trace_track *track, enum ending ending)
{
    if (track->unkept_depth) {
        track->unkept_depth--;
        return;
    }
    if (!track->open.count)
        return;
    struct kept_event *span = &track->open.items[--track->open.count];
    span->shown.unfinished = ending == UNFINISHED;
    /* Perfetto puts a span of no length outside one that ends at that moment. */
    track->last_ns = max_u64(track->last_ns, span->shown.time_ns + 1);
    if (span->begin_is_written) {
        span->shown.time_ns = track->last_ns;
        chrome_edge(trace->json, &span->shown, "E");
    } else if (ending != DISCARDED) {
        chrome_slice(trace->json, &span->shown, track->last_ns - span->shown.time_ns);
    }
    track->written_depth = min_u64(track->written_depth, track->open.count);
    kept_deinit(span);
}

void trace_show_open(struct trace_events *trace, struct trace_track *track, uint64_t now_ns)
{
    for (; track->written_depth < track->open.count; track->written_depth++) {
        struct kept_event *span = &track->open.items[track->written_depth];
        /* A wait may yet turn out too short to keep. */
        if (span->shown.category == SPROF_CAT_WAIT &&
            saturating_sub(now_ns, span->shown.time_ns) < settings.min_wait_ns)
            return;
        span->begin_is_written = true;
        chrome_edge(trace->json, &span->shown, "B");
    }
}

static void add_bytes(struct trace_track *track, const struct ring_message *message)
{
    uint64_t outward = message->event.id - track->unkept_depth;
    if (outward >= track->open.count)
        return;
    struct kept_event *span = &track->open.items[track->open.count - 1 - outward];
    span->shown.bytes += message->event.size;
    if (*message->content && !span->content)
        span->shown.content = span->content = strdup(message->content);
}

static void take_event(struct trace_events *trace, struct trace_track *track,
                       const struct ring_message *message)
{
    const struct ring_event *event = &message->event;
    uint64_t time_ns = event->time_ns ? event->time_ns : trace->start_ns + track->last_ns;
    struct chrome_event shown = {.name = message->name,
                                 .category = event->category,
                                 .pid = trace->pid,
                                 .tid = track->tid,
                                 .time_ns = saturating_sub(time_ns, trace->start_ns),
                                 .detail = event->detail_size ? message->detail : NULL,
                                 .stack = event->stack_size ? message->stack : NULL,
                                 .bytes = event->size,
                                 .id = event->id};
    switch (event->kind) {
    case SPROF_PHASE_BEGIN:
        begin_span(trace, track, &shown);
        break;
    case SPROF_PHASE_COMPLETE:
        write_given(
            trace, track, shown,
            max_u64(saturating_sub(time_ns + event->duration_ns, trace->start_ns), shown.time_ns));
        break;
    case SPROF_PHASE_COUNTER:
        chrome_counter(trace->json, &shown, event->value);
        break;
    case SPROF_PHASE_INSTANT:
        chrome_instant(trace->json, &shown, "t");
        break;
    case SPROF_PHASE_FRAME:
        write_frame(trace, track, shown);
        break;
    default:
        if (!kept_push(&trace->links.waiting, (enum sprof_phase)event->kind, &shown))
            trace->lost++;
    }
}

static void take_message(struct trace_events *trace, struct trace_track *track,
                         const struct ring_message *message)
{
    uint64_t id = message->event.id;
    switch (message->event.kind) {
    case RING_BYTES:
        add_bytes(track, message);
        break;
    case RING_DISCARD:
        end_span(trace, track, DISCARDED);
        break;
    case RING_ABANDON:
        while (track->open.count + track->unkept_depth > id)
            end_span(trace, track, UNFINISHED);
        break;
    case RING_SLOT:
        free(track->slots[id % RING_NAME_SLOTS]);
        track->slots[id % RING_NAME_SLOTS] = strdup(message->name);
        break;
    case RING_THREAD:
        track->tid = id;
        track->has_given_track = false;
        track->given_end_ns = 0;
        __attribute__((fallthrough));
    case RING_THREAD_NAME:
        chrome_name_thread(trace->json, trace->pid, track->tid, message->name);
        break;
    case RING_PROCESS_NAME:
        chrome_name_process(trace->json, trace->pid, message->name);
        break;
    default:
        take_event(trace, track, message);
    }
}

void trace_take(struct trace_events *trace, struct trace_track *track,
                const struct tick_clock *clock, const uint64_t *words, size_t count)
{
    for (const uint64_t *at = words, *end = words + count; at < end;) {
        uint64_t time_ns = saturating_sub(tick_clock_time_of(clock, *at), trace->start_ns);
        track->last_ns = max_u64(track->last_ns, time_ns);
        struct ring_message message;
        if (ring_word_form(*at) == RING_END) {
            for (uint32_t left = ring_word_argument(*at++); left; left--)
                end_span(trace, track, ENDED);
        } else if (ring_word_form(*at) == RING_BEGIN) {
            const char *name = track->slots[ring_word_argument(*at++) % RING_NAME_SLOTS];
            struct chrome_event scope = {.name = name ? name : "",
                                         .pid = trace->pid,
                                         .tid = track->tid,
                                         .time_ns = track->last_ns};
            begin_span(trace, track, &scope);
        } else if (ring_take_message(&at, end, &message)) {
            take_message(trace, track, &message);
        } else {
            trace->lost++;
            return;
        }
    }
}

void trace_end_track(struct trace_events *trace, struct trace_track *track, uint64_t time_ns)
{
    track->last_ns = max_u64(track->last_ns, time_ns);
    while (track->open.count)
        end_span(trace, track, UNFINISHED);
    free(track->open.items);
    for (size_t slot = 0; slot < RING_NAME_SLOTS; slot++)
        free(track->slots[slot]);
}
