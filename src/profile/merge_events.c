#include <sprof/sprof.h>

#include "profile/merge_state.h"

struct copying {
    const struct merge_input *input;
    uint32_t first_track; /* the output's id before this file's first */
    size_t runs_left;
    VEC(uint8_t) bytes;
};

static void translate(const struct merge_input *input, struct spr_event *event)
{
    const struct merger *merger = input->merger;
    union spr_event_fields *fields = &event->fields;
    if (!event->has_fields)
        *fields = (union spr_event_fields){0};
    if (event->step >= SPR_STEP_LABEL) {
        uint64_t label = spr_label_of_step(event->step);
        uint64_t phase = input->profile->labels.items[label].phase;
        event->step = spr_step_of_label(input->ids[SPR_LABEL][label]);
        /* Two runs use the same addresses, and one's objects must not end the other's. */
        if (phase == SPR_PHASE_HEAP_SAMPLE ||
            (phase >= SPROF_PHASE_ASYNC_BEGIN && phase <= SPROF_PHASE_DESTROY &&
             phase != SPROF_PHASE_COUNTER))
            fields->id ^= merger->file_count << 48;
    }
    fields->given_time += fields->given_time ? merger->duration_ns : 0;
    fields->detail = merged_string(input, fields->detail);
    fields->content = merged_string(input, fields->content);
    fields->stack = input->ids[SPR_STACK][fields->stack];
}

static bool copy_run(void *context, const struct spr_record *record)
{
    struct copying *copying = context;
    const struct merge_input *input = copying->input;
    if (record->type != SPR_EVENTS)
        return true;
    struct cursor cursor = {record->bytes, (const uint8_t *)record->bytes + record->size};
    copying->bytes.count = 0;
    for (struct spr_event event; cursor.at < cursor.end;) {
        if (!spr_get_event(&cursor, &event) || !profile_knows_event(input->profile, &event) ||
            record->events.track >= input->profile->tracks.count)
            return false;
        translate(input, &event);
        vec_reserve(&copying->bytes, copying->bytes.count + SPR_MAX_EVENT_SIZE);
        copying->bytes.count =
            (size_t)(spr_put_event(copying->bytes.items + copying->bytes.count, event.step,
                                   event.time_step_ns, &event.fields) -
                     copying->bytes.items);
    }
    spr_write(
        input->merger->builder.writer,
        &(struct spr_record){SPR_EVENTS, copying->bytes.items, copying->bytes.count,
                             .events = {copying->first_track + record->events.track,
                                        record->events.time_ns + input->merger->duration_ns}});
    return --copying->runs_left;
}

void merge_events(const struct merge_input *input)
{
    const struct profile *profile = input->profile;
    struct merger *merger = input->merger;
    if (!profile->event_run_count)
        return;
    struct copying copying = {input, merger->track_count, profile->event_run_count};
    for (size_t id = 1; id < profile->tracks.count; id++)
        merger->track_count = SPR_WRITE(merger->builder.writer, SPR_TRACK, track,
                                        input->ids[SPR_THREAD][profile->tracks.items[id].thread]);
    error_destroy(spr_read(profile->file, copy_run, &copying, &(enum spr_ending){0}));
    /* A frame or an unfinished span must not last from one file into the next. */
    vec_each(gap, &profile->gaps)
        if (profile->run.merged)
            SPR_WRITE(merger->builder.writer, SPR_GAP, gap, merger->duration_ns + gap->time_ns, 0,
                      0);
    SPR_WRITE(merger->builder.writer, SPR_GAP, gap, merger->duration_ns + profile->duration_ns, 0,
              0);
    vec_deinit(&copying.bytes);
}
