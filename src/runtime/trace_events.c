#include "runtime/trace_events.h"

#include "base/text.h"
#include "wire/categories.h"

struct kept_event *kept_push(struct trace_events *trace, struct kept_list *list,
                             const struct kept_event *event)
{
    const struct ring_message *message = &event->message;
    const struct ring_event *sizes = &message->event;
    if (list->count == list->capacity) {
        void *items = reallocarray(list->items, 2 * list->capacity + 16, sizeof *list->items);
        list->items = items ? items : list->items;
        list->capacity += items ? list->capacity + 16 : 0;
    }
    char *text = list->count < list->capacity
                     ? malloc((size_t)sizes->name_size + sizes->detail_size + sizes->stack_size + 2)
                     : NULL;
    if (!text) {
        trace->lost++;
        return NULL;
    }
    struct kept_event *kept = &list->items[list->count++];
    *kept = *event;
    kept->message.name = kept->text = text;
    kept->message.detail = text = stpcpy(text, message->name) + 1;
    kept->message.stack = text = stpcpy(text, message->detail) + 1;
    memcpy(text, message->stack, sizes->stack_size);
    return kept;
}

static void add_text(struct json_out *out, const char *text)
{
    json_string(out, text, strlen(text));
}

static void start_event(struct trace_events *trace, const char *name, const char *category,
                        const char *phase, uint64_t tid, uint64_t time_ns)
{
    struct json_out *out = &trace->out;
    json_raw(out, "{\"name\":");
    add_text(out, name);
    json_raw(out, ",\"cat\":");
    add_text(out, category);
    json_raw(out, ",\"ph\":");
    add_text(out, phase);
    json_raw(out, ",\"pid\":");
    json_integer(out, trace->pid);
    json_raw(out, ",\"tid\":");
    json_integer(out, tid);
    json_raw(out, ",\"ts\":");
    json_microseconds(out, excess(time_ns, trace->start_ns));
}

void trace_start_event(struct trace_events *trace, const struct kept_event *event,
                       const char *phase, uint64_t time_ns)
{
    start_event(trace, event->message.name, categories[event->message.event.category].name, phase,
                event->tid, time_ns);
}

static void start_argument(struct json_out *out, bool *has_any, const char *key)
{
    json_raw(out, *has_any ? "," : ",\"args\":{");
    add_text(out, key);
    json_raw(out, ":");
    *has_any = true;
}

void trace_finish_event(struct trace_events *trace, const struct kept_event *kept, bool unfinished)
{
    struct json_out *out = &trace->out;
    const struct ring_message *message = &kept->message;
    const struct ring_event *event = &message->event;
    bool has_any = false;
    if (event->kind == SPROF_PHASE_COUNTER) {
        start_argument(out, &has_any, "value");
        json_double(out, event->value);
    } else if (*message->detail) {
        start_argument(out, &has_any, categories[event->category].detail);
        add_text(out, message->detail);
    }
    if (event->size && event->kind != SPROF_PHASE_COUNTER) {
        start_argument(out, &has_any, "bytes");
        json_integer(out, event->size);
    }
    if (event->id && event->kind == SPROF_PHASE_INSTANT) {
        start_argument(out, &has_any, instant_id_key(event->category, message->name));
        json_integer(out, event->id);
    }
    if (kept->content) {
        start_argument(out, &has_any, "content");
        add_text(out, kept->content);
    }
    if (event->stack_size && event->kind != SPROF_PHASE_COUNTER) {
        start_argument(out, &has_any, "stack");
        json_string(out, message->stack, event->stack_size - 1U);
    }
    if (unfinished) {
        start_argument(out, &has_any, "unfinished");
        json_raw(out, "true");
    }
    json_raw(out, has_any ? "}}" : "}");
    json_out_event(out);
}

void trace_metadata(struct trace_events *trace, const char *kind, const char *key, const char *text,
                    uint64_t tid)
{
    bool has_any = false;
    start_event(trace, kind, "__metadata", "M", tid, 0);
    start_argument(&trace->out, &has_any, key);
    add_text(&trace->out, text);
    json_raw(&trace->out, "}}");
    json_out_event(&trace->out);
}

static void write_complete(struct trace_events *trace, const struct kept_event *span,
                           uint64_t duration_ns, bool unfinished)
{
    trace_start_event(trace, span, "X", span->time_ns);
    json_raw(&trace->out, ",\"dur\":");
    json_microseconds(&trace->out, duration_ns);
    trace_finish_event(trace, span, unfinished);
}

/* These need not nest, so they have a track of their own; and one that overlaps there is a pair. */
static void write_given(struct trace_events *trace, struct trace_track *track,
                        struct kept_event span)
{
    uint64_t end_ns = span.time_ns + span.message.event.duration_ns;
    span.time_ns = max_u64(span.time_ns, trace->start_ns);
    if (span.time_ns < track->given_end_ns) {
        span.message.event.id = ++trace->pairs;
        trace_write_with_id(trace, &span, "b", span.time_ns, false);
        trace_write_with_id(trace, &span, "e", max_u64(end_ns, span.time_ns), false);
        return;
    }
    span.tid += 1 << TRACK_SHIFT;
    if (!track->given_end_ns)
        trace_metadata(trace, "thread_name", "name", "spans", span.tid);
    track->given_end_ns = max_u64(end_ns, span.time_ns);
    write_complete(trace, &span, track->given_end_ns - span.time_ns, false);
}

static void begin_span(struct trace_events *trace, struct trace_track *track,
                       const struct kept_event *span)
{
    if (track->unkept_depth || !kept_push(trace, &track->open, span))
        track->unkept_depth++;
}

enum ending {
    ENDED,
    UNFINISHED,
    DISCARDED,
};

static void end_span(struct trace_events *trace, struct trace_track *track, enum ending ending)
{
    if (track->unkept_depth || !track->open.count) {
        track->unkept_depth -= track->unkept_depth > 0;
        return;
    }
    struct kept_event *span = &track->open.items[--track->open.count];
    if (span->begin_is_written) {
        trace_start_event(trace, span, "E", track->last_ns);
        trace_finish_event(trace, span, ending == UNFINISHED);
    } else if (ending != DISCARDED) {
        write_complete(trace, span, track->last_ns - span->time_ns, ending == UNFINISHED);
    }
    track->written_depth = min_u64(track->written_depth, track->open.count);
    free(span->text);
    free(span->content);
}

void trace_show_open(struct trace_events *trace, struct trace_track *track)
{
    for (; track->written_depth < track->open.count; track->written_depth++) {
        struct kept_event *span = &track->open.items[track->written_depth];
        /* A wait may yet turn out too short to keep. */
        if (span->message.event.category == SPROF_CAT_WAIT &&
            excess(trace->clock->now_ns, span->time_ns) < runtime.min_wait_ns)
            return;
        span->begin_is_written = true;
        trace_start_event(trace, span, "B", span->time_ns);
        trace_finish_event(trace, span, false);
    }
}

static void add_bytes(struct trace_track *track, const struct ring_message *message)
{
    uint64_t outward = message->event.id - track->unkept_depth;
    if (outward >= track->open.count)
        return;
    struct kept_event *span = &track->open.items[track->open.count - 1 - outward];
    span->message.event.size += message->event.size;
    if (*message->content && !span->content)
        span->content = strdup(message->content);
}

static void take_event(struct trace_events *trace, struct trace_track *track,
                       const struct kept_event *event)
{
    switch (event->message.event.kind) {
    case SPROF_PHASE_BEGIN:
        begin_span(trace, track, event);
        break;
    case SPROF_PHASE_COMPLETE:
        write_given(trace, track, *event);
        break;
    case SPROF_PHASE_COUNTER:
        trace_start_event(trace, event, "C", event->time_ns);
        trace_finish_event(trace, event, false);
        break;
    case SPROF_PHASE_INSTANT:
    case SPROF_PHASE_FRAME:
        trace_start_event(trace, event, "I", event->time_ns);
        json_raw(&trace->out,
                 event->message.event.kind == SPROF_PHASE_FRAME ? ",\"s\":\"p\"" : ",\"s\":\"t\"");
        trace_finish_event(trace, event, false);
        break;
    default:
        kept_push(trace, &trace->links, event);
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
        track->given_end_ns = 0;
        __attribute__((fallthrough));
    case RING_THREAD_NAME:
        trace_metadata(trace, "thread_name", "name", message->name, track->tid);
        break;
    case RING_PROCESS_NAME:
        trace_metadata(trace, "process_name", "name", message->name, trace->pid);
        break;
    default:
        take_event(
            trace, track,
            &(struct kept_event){*message, track->tid,
                                 message->event.time_ns ? message->event.time_ns : track->last_ns});
    }
}

void trace_take(struct trace_events *trace, struct trace_track *track, const uint64_t *words,
                size_t count)
{
    for (const uint64_t *at = words, *end = words + count; at < end;) {
        track->last_ns = max_u64(track->last_ns, tick_clock_time_of(trace->clock, *at));
        struct ring_message message = {.stack = "", .name = "", .detail = ""};
        if (ring_word_form(*at) == RING_END) {
            for (uint32_t left = ring_word_argument(*at++); left; left--)
                end_span(trace, track, ENDED);
        } else if (ring_word_form(*at) == RING_BEGIN) {
            const char *name = track->slots[ring_word_argument(*at++) % RING_NAME_SLOTS];
            message.name = name ? name : "";
            message.event =
                (struct ring_event){SPROF_PHASE_BEGIN, .name_size = (uint16_t)strlen(message.name)};
            begin_span(trace, track, &(struct kept_event){message, track->tid, track->last_ns});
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
