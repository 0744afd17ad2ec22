#include "collector/state.h"
#include "spr/events.h"
#include "symbols/demangle.h"

enum {
    RUN_SIZE = 64 << 10
};
#define MAX_DURATION_NS (UINT64_C(1) << 56)

/* The events on their way into one record. */
struct run {
    struct collector *collector;
    struct track *track;
    uint64_t start_ns;
    uint8_t *at;
    /* Where the last event starts, if that is a begin; and the time before it. */
    uint8_t *begin_at;
    uint64_t before_begin_ns;
};

static void write_given_name(struct collector *collector, pid_t pid, pid_t tid, const char *name)
{
    if (name && *name)
        SPR_WRITE(collector->output.writer, SPR_GIVEN_NAME, given_name, .pid = (uint64_t)pid,
                  .tid = (uint64_t)tid, .name = name_id(collector, name));
}

static void write_track(struct collector *collector, struct track *track)
{
    const struct collector_output *output = &collector->output;
    const struct instrumented_process *instrumented = track->instrumented;
    track->id = SPR_WRITE(
        output->writer, SPR_TRACK, track,
        instrumented_thread_id(collector, track->instrumented, track->tid, track->thread_name));
    write_given_name(collector, instrumented->process.pid, 0, instrumented->given_name);
    write_given_name(collector, instrumented->process.pid, track->tid, track->given_name);
}

static struct run run_start(struct collector *collector, struct track *track)
{
    vec_reserve(&collector->bytes, RUN_SIZE + SPR_MAX_EVENT_SIZE);
    return (struct run){.collector = collector,
                        .track = track,
                        .start_ns = track->last_ns,
                        .at = collector->bytes.items};
}

static void run_flush(struct run *run)
{
    struct collector *collector = run->collector;
    size_t size = (size_t)(run->at - collector->bytes.items);
    if (size && !run->track->id)
        write_track(collector, run->track);
    if (size)
        spr_write(collector->output.writer,
                  &(struct spr_record){SPR_EVENTS, collector->bytes.items, size,
                                       .events = {run->track->id, run->start_ns}});
    *run = run_start(collector, run->track);
}

/* Makes room for an event, and gives its step in time. */
static inline uint64_t run_advance(struct run *run, uint64_t time_ns)
{
    if (run->at >= run->collector->bytes.items + RUN_SIZE)
        run_flush(run);
    uint64_t step_ns = saturating_sub(time_ns, run->track->last_ns);
    run->track->last_ns += step_ns;
    run->begin_at = NULL;
    return step_ns;
}

static inline void end_spans(struct run *run, uint64_t count, enum spr_step step, uint64_t time_ns)
{
    struct track *track = run->track;
    uint64_t depth = saturating_sub(track->depth, count);
    for (; track->depth > max_u64(depth, track->earlier_depth); track->depth--) {
        uint64_t step_ns = run_advance(run, time_ns);
        run->at = spr_put_step(run->at, step, step_ns);
    }
    track->depth = depth;
    track->earlier_depth = min_u64(track->earlier_depth, depth);
}

static uint32_t stack_of(const struct run *run, const struct ring_message *message)
{
    size_t count = message->event.stack_size / sizeof(uint64_t);
    return count ? stacks_add_returns(run->collector->output.stacks,
                                      &run->track->instrumented->process, message->stack, count,
                                      !(message->event.flags & RING_STACK_CUT))
                 : 0;
}

static void add_event(struct run *run, const struct ring_message *message, uint64_t time_ns)
{
    struct collector *collector = run->collector;
    const struct ring_event *event = &message->event;
    uint64_t start_ns = collector->output.start_ns;
    uint64_t event_ns = event->time_ns + run->track->instrumented->clock_shift_ns;
    uint64_t given_ns = min_u64(saturating_sub(event_ns, start_ns), MAX_DURATION_NS);
    union spr_event_fields fields = {
        .given_time = event->time_ns ? given_ns + 1 : 0,
        .duration_ns = saturating_sub(min_u64(event->duration_ns, MAX_DURATION_NS),
                                      event->time_ns ? saturating_sub(start_ns, event_ns) : 0),
        .id = event->id,
        .size = event->size,
        .value = event->value,
        .detail = detail_id(collector, message->detail),
        .content = detail_id(collector, message->content),
        .stack = stack_of(run, message),
    };
    AUTO_FREE char *type =
        event->flags & RING_NAME_IS_TYPE ? type_name_demangled(message->name) : NULL;
    unsigned phase = event->kind == RING_HEAP_SAMPLE ? SPR_PHASE_HEAP_SAMPLE : event->kind;
    uint64_t step = event->kind == RING_BYTES
                        ? SPR_STEP_BYTES
                        : spr_step_of_label(label_id(collector, phase, event->category,
                                                     type ? type : message->name));
    uint64_t step_ns = run_advance(run, time_ns);
    if (event->kind == SPROF_PHASE_BEGIN) {
        run->track->depth++;
        run->begin_at = run->at;
        run->before_begin_ns = run->track->last_ns - step_ns;
    }
    run->at = spr_put_event(run->at, step, step_ns, &fields);
}

static uint8_t *put_call(struct collector *collector, uint8_t *out, uint64_t step_ns,
                         uint32_t stack, uint64_t start_ns, uint64_t duration_ns)
{
    uint64_t given_ns =
        min_u64(saturating_sub(start_ns, collector->output.start_ns), MAX_DURATION_NS);
    duration_ns = saturating_sub(duration_ns, saturating_sub(collector->output.start_ns, start_ns));
    return spr_put_event(
        out, spr_step_of_label(label_id(collector, SPR_PHASE_CALL, 0, "")), step_ns,
        &(union spr_event_fields){.given_time = given_ns + 1,
                                  .duration_ns = min_u64(duration_ns, MAX_DURATION_NS),
                                  .stack = stack});
}

static void add_call(struct run *run, const struct ring_event *call, uint64_t time_ns)
{
    struct collector *collector = run->collector;
    uint32_t stack = plans_stack_of(collector, run->track->instrumented, 0, call->id);
    /* Both ends are converted alike, so that calls still nest. */
    uint64_t start_ns = tick_clock_ns(&collector->clock, call->size);
    uint64_t end_ns = tick_clock_ns(&collector->clock, call->size + call->duration_ns);
    uint64_t step_ns = run_advance(run, time_ns);
    run->at =
        put_call(collector, run->at, step_ns, stack, start_ns, saturating_sub(end_ns, start_ns));
}

void track_write_open_call(struct collector *collector, uint32_t thread, uint32_t stack,
                           uint64_t start_ns, uint64_t duration_ns)
{
    uint8_t bytes[SPR_MAX_EVENT_SIZE];
    size_t size = (size_t)(put_call(collector, bytes, 0, stack, start_ns, duration_ns) - bytes);
    uint32_t track = SPR_WRITE(collector->output.writer, SPR_TRACK, track, thread);
    spr_write(collector->output.writer,
              &(struct spr_record){SPR_EVENTS, bytes, size, .events = {track}});
}

static void discard_span(struct run *run, uint64_t time_ns)
{
    if (!run->begin_at) {
        end_spans(run, 1, SPR_STEP_DISCARD, time_ns);
        return;
    }
    run->at = TAKE(run->begin_at);
    run->track->last_ns = run->before_begin_ns;
    run->track->depth--;
}

static void change_thread(struct run *run, const struct ring_message *message, uint64_t time_ns)
{
    struct track *track = run->track;
    pid_t tid = (pid_t)(message->event.id & INT32_MAX);
    if (tid == track->tid)
        return;
    end_spans(run, track->depth, SPR_STEP_ABANDON, time_ns);
    run_flush(run);
    track->tid = tid;
    snprintf(track->thread_name, sizeof track->thread_name, "%s", message->name);
    track->id = 0;
    free(TAKE(track->given_name));
}

static void give_name(struct run *run, char **place, pid_t tid, const char *name)
{
    free(*place);
    *place = estrdup(name);
    write_given_name(run->collector, run->track->instrumented->process.pid, tid, name);
}

static void take_message(struct run *run, const struct ring_message *message, uint64_t time_ns)
{
    struct track *track = run->track;
    struct name_slot *slot = &track->slots[message->event.id % RING_NAME_SLOTS];
    switch (message->event.kind) {
    case RING_SLOT:
        free(slot->text);
        *slot = (struct name_slot){estrdup(message->name)};
        break;
    case RING_CALL:
        add_call(run, &message->event, time_ns);
        break;
    case RING_BYTES:
    case RING_HEAP_SAMPLE:
        add_event(run, message, time_ns);
        break;
    case RING_DISCARD:
        discard_span(run, time_ns);
        break;
    case RING_ABANDON:
        end_spans(run, saturating_sub(track->depth, message->event.id), SPR_STEP_ABANDON, time_ns);
        break;
    case RING_THREAD:
        change_thread(run, message, time_ns);
        break;
    case RING_THREAD_NAME:
        give_name(run, &track->given_name, track->tid, message->name);
        break;
    case RING_PROCESS_NAME:
        give_name(run, &track->instrumented->given_name, 0, message->name);
        break;
    default:
        if (message->event.kind <= SPROF_PHASE_DUMP && message->event.kind != SPROF_PHASE_END)
            add_event(run, message, time_ns);
    }
}

static inline uint64_t time_in_file(const struct tick_clock *clock, uint64_t start_ns,
                                    uint64_t word)
{
    return saturating_sub(min_u64(tick_clock_time_of(clock, word), clock->now_ns), start_ns);
}

/* Plain scopes are nearly all of a busy ring, so this keeps their state in registers. It stops at
 * the first record that needs more. */
static const uint64_t *take_plain_scopes(struct run *run, const uint64_t *at, const uint64_t *end)
{
    struct track *track = run->track;
    const struct tick_clock clock = run->collector->clock;
    const struct name_slot *slots = track->slots;
    const uint8_t *limit = run->collector->bytes.items + RUN_SIZE;
    const uint64_t start_ns = run->collector->output.start_ns;
    uint8_t *out = run->at;
    uint64_t last_ns = track->last_ns;
    uint64_t open = track->depth - track->earlier_depth;
    for (; at < end && out < limit; at++) {
        uint32_t argument = ring_word_argument(*at);
        uint32_t label = slots[argument % RING_NAME_SLOTS].label;
        bool begins = ring_word_form(*at) == RING_BEGIN;
        bool ends_one = ring_word_form(*at) == RING_END && argument == 1 && open;
        bool is_plain = begins ? label != 0 : ends_one;
        if (!is_plain)
            break;
        uint64_t step_ns = saturating_sub(time_in_file(&clock, start_ns, *at), last_ns);
        out = spr_put_step(out, begins ? spr_step_of_label(label) : SPR_STEP_END, step_ns);
        last_ns += step_ns;
        open = begins ? open + 1 : open - 1;
    }
    if (out != run->at)
        run->begin_at = NULL;
    run->at = out;
    track->last_ns = last_ns;
    track->depth = track->earlier_depth + open;
    return at;
}

/* Does what take_plain_scopes stopped at, or clears its way. */
static bool take_other(struct run *run, const uint64_t **at, const uint64_t *end)
{
    struct collector *collector = run->collector;
    uint64_t word = **at;
    uint64_t time_ns = time_in_file(&collector->clock, collector->output.start_ns, word);
    struct name_slot *slot = &run->track->slots[ring_word_argument(word) % RING_NAME_SLOTS];
    struct ring_message message;
    if (ring_word_form(word) == RING_BEGIN && slot->label) {
        run_flush(run);
    } else if (ring_word_form(word) == RING_BEGIN) {
        slot->label = label_id(collector, SPROF_PHASE_BEGIN, SPROF_CAT_FUNCTION,
                               slot->text ? slot->text : "");
    } else if (ring_word_form(word) == RING_END) {
        end_spans(run, ring_word_argument(word), SPR_STEP_END, time_ns);
        (*at)++;
    } else if (ring_take_message(at, end, &message)) {
        take_message(run, &message, time_ns);
    } else {
        return false;
    }
    return true;
}

size_t track_read(struct collector *collector, struct track *track)
{
    size_t count = ring_read(&track->reader, collector->words);
    if (!count)
        return 0;
    instrumented_update_clock(collector, track->instrumented);
    struct run run = run_start(collector, track);
    const uint64_t *end = collector->words + count;
    for (const uint64_t *at = collector->words; at < end && !track->reader.damaged;) {
        at = take_plain_scopes(&run, at, end);
        if (at < end && !take_other(&run, &at, end))
            track->reader.damaged = true;
    }
    run_flush(&run);
    return count;
}

void track_abandon_spans(struct collector *collector, struct track *track, uint64_t time_ns)
{
    struct run run = run_start(collector, track);
    uint64_t depth = track->depth;
    end_spans(&run, depth, SPR_STEP_ABANDON, saturating_sub(time_ns, collector->output.start_ns));
    run_flush(&run);
    track->depth = track->earlier_depth = depth;
}

void track_forget_ids(struct track *track)
{
    track->id = 0;
    track->last_ns = 0;
    for (size_t i = 0; i < RING_NAME_SLOTS; i++)
        if (track->slots[i].label)
            track->slots[i].label = 0;
}
