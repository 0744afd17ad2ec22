#include "profile/events.h"

#include <math.h>

#include "base/numbers.h"
#include "profile/links.h"
#include "profile/scope_filter.h"
#include "spr/events.h"

struct open_span {
    uint64_t start_ns, inner_ns, id, size;
    uint32_t label, detail, content, stack;
    bool is_parent;
};

struct track_state {
    VEC(struct open_span) open;
    struct map open_labels; /* how many spans of each are open, plus one */
    uint64_t last_ns;
};

struct replay {
    const struct view *view;
    event_visitor *visit;
    void *context;
    bool is_of_heap;
    size_t runs_left;
    struct track_state *tracks;
    struct links links;
    struct event span; /* reused, since to zero one for each span doubles the time */
};

bool event_is_shown(const struct view *view, const struct event *event)
{
    return view->thread_is_shown.items[event->thread] && event->start_ns < view->filter->to_ns &&
           event->start_ns + event->duration_ns >= view->filter->from_ns &&
           profile_keeps(view->profile, event->thread, event->start_ns);
}

static void offer(void *context, const struct event *event)
{
    const struct replay *replay = context;
    if (replay->is_of_heap ? event_is_heap_block(event)
                           : !event->weight && event_is_shown(replay->view, event))
        replay->visit(replay->context, event);
}

static void label_event(struct event *event, const struct profile *profile, uint32_t label,
                        uint32_t thread)
{
    const struct spr_label *record = &profile->labels.items[label];
    event->phase = (enum sprof_phase)record->phase;
    event->category = (enum sprof_category)record->category;
    event->label = label;
    event->name = profile_text(profile, record->name);
    event->thread = event->end_thread = thread;
}

static uint64_t count_open(struct track_state *track, uint32_t label, int change)
{
    uint64_t count = max_u64(map_get(&track->open_labels, label).number, 1) + (uint64_t)change;
    map_put_number(&track->open_labels, label, count);
    return count - 1;
}

static void end_span(struct replay *replay, struct track_state *track, uint32_t thread,
                     enum spr_step step)
{
    if (!track->open.count)
        return;
    const struct open_span *span = &track->open.items[--track->open.count];
    struct event *event = &replay->span;
    label_event(event, replay->view->profile, span->label, thread);
    event->detail = span->detail;
    event->content = span->content;
    event->stack = span->stack;
    event->depth = (uint32_t)track->open.count;
    event->start_ns = span->start_ns;
    event->duration_ns = saturating_sub(track->last_ns, span->start_ns);
    event->self_ns = saturating_sub(event->duration_ns, span->inner_ns);
    event->id = span->id;
    event->size = span->size;
    event->unfinished = step == SPR_STEP_ABANDON;
    /* Only spans that have others inside them are counted as open. */
    event->is_recursive = span->is_parent ? count_open(track, span->label, -1)
                                          : map_get(&track->open_labels, span->label).number > 1;
    if (track->open.count)
        vec_last(&track->open)->inner_ns +=
            step == SPR_STEP_DISCARD ? span->inner_ns : event->duration_ns;
    if (step != SPR_STEP_DISCARD)
        offer(replay, event);
}

static void begin_span(struct track_state *track, uint32_t label,
                       const union spr_event_fields *fields)
{
    struct open_span *outer = track->open.count ? vec_last(&track->open) : NULL;
    if (outer && !outer->is_parent) {
        outer->is_parent = true;
        count_open(track, outer->label, 1);
    }
    vec_push(&track->open, (struct open_span){.start_ns = track->last_ns,
                                              .id = fields->id,
                                              .size = fields->size,
                                              .label = label,
                                              .detail = (uint32_t)fields->detail,
                                              .stack = (uint32_t)fields->stack});
}

static void add_bytes(struct track_state *track, const union spr_event_fields *fields)
{
    if (fields->id >= track->open.count)
        return;
    struct open_span *span = vec_last(&track->open) - fields->id;
    span->size += fields->size;
    span->content = span->content ? span->content : (uint32_t)fields->content;
}

static void take_single(struct replay *replay, const struct track_state *track, uint32_t label,
                        uint32_t thread, const union spr_event_fields *fields)
{
    struct event event = {0};
    label_event(&event, replay->view->profile, label, thread);
    event.start_ns = fields->given_time ? fields->given_time - 1 : track->last_ns;
    event.detail = (uint32_t)fields->detail;
    event.content = (uint32_t)fields->content;
    event.stack = (uint32_t)fields->stack;
    event.id = fields->id;
    event.size = fields->size;
    event.value = fields->value;
    if ((unsigned)event.phase == SPR_PHASE_HEAP_SAMPLE && event.value >= 1 &&
        event.value <= UINT32_MAX) {
        event.phase = SPROF_PHASE_CREATE;
        event.weight = (uint32_t)event.value;
        event.size *= event.weight;
    }
    bool is_span = event.phase == SPROF_PHASE_COMPLETE;
    if (event.phase == EVENT_CALL) {
        event.id = replay->view->stacks.items[event.stack].function;
        event.name = replay->view->functions.items[event.id].name;
        event.stack = 0;
        is_span = event.id;
    }
    if (is_span)
        event.duration_ns = event.self_ns = fields->duration_ns;
    if (is_span || event.phase == SPROF_PHASE_INSTANT ||
        (event.phase == SPROF_PHASE_COUNTER && isfinite(event.value)))
        offer(replay, &event);
    else if (event.phase >= SPROF_PHASE_FRAME && event.phase <= SPROF_PHASE_DUMP &&
             event.phase != SPROF_PHASE_COUNTER)
        links_add(&replay->links, (struct link){.time_ns = event.start_ns,
                                                .id = event.id,
                                                .size = event.size,
                                                .label = label,
                                                .thread = thread,
                                                .detail = event.detail,
                                                .stack = event.stack,
                                                .weight = event.weight});
}

static bool take_run(void *context, const struct spr_record *record)
{
    static const union spr_event_fields no_fields;
    struct replay *replay = context;
    const struct profile *profile = replay->view->profile;
    if (record->type != SPR_EVENTS)
        return true;
    if (record->events.track >= profile->tracks.count)
        return false;
    struct track_state *track = &replay->tracks[record->events.track];
    uint32_t thread = (uint32_t)profile->tracks.items[record->events.track].thread;
    track->last_ns = record->events.time_ns;
    struct cursor cursor = {record->bytes, (const uint8_t *)record->bytes + record->size};
    for (struct spr_event event; cursor.at < cursor.end;) {
        if (!spr_get_event(&cursor, &event) || !profile_knows_event(profile, &event))
            return false;
        track->last_ns += event.time_step_ns;
        const union spr_event_fields *fields = event.has_fields ? &event.fields : &no_fields;
        uint32_t label = (uint32_t)spr_label_of_step(event.step);
        if (event.step < SPR_STEP_BYTES)
            end_span(replay, track, thread, (enum spr_step)event.step);
        else if (event.step == SPR_STEP_BYTES)
            add_bytes(track, fields);
        else if (profile->labels.items[label].phase == SPROF_PHASE_BEGIN)
            begin_span(track, label, fields);
        else
            take_single(replay, track, label, thread, fields);
    }
    return --replay->runs_left;
}

static void replay_file(const struct view *view, bool is_of_heap, event_visitor *visit,
                        void *context)
{
    const struct profile *profile = view->profile;
    if (!profile->event_run_count)
        return;
    AUTO_FREE struct track_state *tracks = ecalloc(profile->tracks.count, sizeof *tracks);
    struct replay replay = {.view = view,
                            .visit = visit,
                            .context = context,
                            .is_of_heap = is_of_heap,
                            .runs_left = profile->event_run_count,
                            .tracks = tracks};
    replay.links = (struct links){.profile = profile, .visit = offer, .context = &replay};
    error_destroy(spr_read(profile->file, take_run, &replay, &(enum spr_ending){0}));
    for (size_t id = 1; id < profile->tracks.count; id++) {
        tracks[id].last_ns = max_u64(tracks[id].last_ns, profile->duration_ns);
        while (tracks[id].open.count)
            end_span(&replay, &tracks[id], (uint32_t)profile->tracks.items[id].thread,
                     SPR_STEP_ABANDON);
        vec_deinit(&tracks[id].open);
        map_deinit(&tracks[id].open_labels);
    }
    links_finish(&replay.links);
}

void events_visit(const struct view *view, event_visitor *visit, void *context)
{
    replay_file(view, false, visit, context);
}

void events_visit_heap(const struct view *view, event_visitor *visit, void *context)
{
    if (view->profile->has_heap)
        replay_file(view, true, visit, context);
}

char *event_stack_text(const struct view *view, uint32_t node)
{
    VEC(char) text = {0};
    for (; node; node = view->nodes.items[node].parent) {
        const char *name = view_function(view, node)->name;
        vec_append(&text, " < ", text.count ? 3 : 0);
        vec_append(&text, name, strlen(name));
    }
    vec_push(&text, '\0');
    return text.items;
}
