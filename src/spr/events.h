/* The bytes of an SPR_EVENTS record: a run of one track's events. sprof-spr(5) specifies them. */
#pragma once

#include <string.h>

#include "spr/varint.h"

enum spr_step {
    SPR_STEP_END = 0,
    SPR_STEP_ABANDON = 1, /* the innermost span's end was not seen */
    SPR_STEP_DISCARD = 2,
    SPR_STEP_BYTES = 3,
    SPR_STEP_LABEL = 4, /* and up: that of label 1, and so on */
};

enum {
    SPR_EVENT_FIELDS = 8,
    SPR_MAX_EVENT_SIZE = (3 + SPR_EVENT_FIELDS) * MAX_VARINT_SIZE,
};

union spr_event_fields {
    uint64_t all[SPR_EVENT_FIELDS];
    struct {
        uint64_t given_time; /* plus one; or 0, for the time of the step */
        uint64_t duration_ns, id, size;
        double value;
        uint64_t detail, content, stack;
    };
};

struct spr_event {
    uint64_t step, time_step_ns;
    bool has_fields;
    union spr_event_fields fields; /* only with has_fields */
};

static inline uint64_t spr_step_of_label(uint32_t label)
{
    return SPR_STEP_LABEL - 1 + (uint64_t)label;
}

static inline uint64_t spr_label_of_step(uint64_t step)
{
    return step - (SPR_STEP_LABEL - 1);
}

/* These give the end of what they wrote. */
static inline uint8_t *spr_put_step(uint8_t *out, uint64_t step, uint64_t time_step_ns)
{
    out += varint_put(out, step << 1);
    return out + varint_put(out, time_step_ns);
}

static inline uint8_t *spr_put_event(uint8_t *out, uint64_t step, uint64_t time_step_ns,
                                     const union spr_event_fields *fields)
{
    uint64_t present = 0;
    for (size_t i = 0; i < SPR_EVENT_FIELDS; i++)
        present |= (uint64_t)(fields->all[i] != 0) << i;
    uint8_t *start = out;
    out = spr_put_step(out, step, time_step_ns);
    if (!present)
        return out;
    *start |= 1;
    out += varint_put(out, present);
    for (size_t i = 0; i < SPR_EVENT_FIELDS; i++)
        if (fields->all[i])
            out += varint_put(out, fields->all[i]);
    return out;
}

/* False if the bytes make no sense. */
static inline bool spr_get_event(struct cursor *cursor, struct spr_event *event)
{
    if (!cursor_varint(cursor, &event->step) || !cursor_varint(cursor, &event->time_step_ns))
        return false;
    event->has_fields = event->step & 1;
    event->step >>= 1;
    if (!event->has_fields)
        return true;
    uint64_t present;
    bool sound = cursor_varint(cursor, &present);
    memset(&event->fields, 0, sizeof event->fields);
    for (size_t i = 0; sound && present; i++, present >>= 1) {
        uint64_t unknown;
        if (present & 1)
            sound = cursor_varint(cursor, i < SPR_EVENT_FIELDS ? &event->fields.all[i] : &unknown);
    }
    return sound;
}
