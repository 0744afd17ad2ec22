/* The times and values of samples, at a few bytes each. The page's data.js reads this form too. */
#pragma once

#include "base/vec.h"
#include "spr/varint.h"

struct logged_sample {
    uint32_t id; /* in a profile, the place of its sum among the samples */
    uint64_t time_ns, value;
};

struct sample_log {
    VEC(uint8_t) bytes;
    struct logged_sample last;
};

/* An entry is two or three LEB128 numbers: twice its id, plus one if its value is not the last
 * one's; that value, if so; and its step in time, in zigzag form. */
static inline void sample_log_add(struct sample_log *log, struct logged_sample sample)
{
    vec_reserve(&log->bytes, log->bytes.count + 3 * (size_t)MAX_VARINT_SIZE);
    uint8_t *out = log->bytes.items + log->bytes.count;
    bool is_new_value = sample.value != log->last.value;
    out += varint_put(out, (uint64_t)sample.id << 1 | is_new_value);
    if (is_new_value)
        out += varint_put(out, sample.value);
    out += varint_put(out, zigzag_encode(sample.time_ns - log->last.time_ns));
    log->bytes.count = (size_t)(out - log->bytes.items);
    log->last = sample;
}

/* Turns `sample`, which is zeroed at first, into the next one. False at the end. */
static inline bool sample_log_next(struct cursor *cursor, struct logged_sample *sample)
{
    uint64_t head;
    uint64_t step;
    if (!cursor_varint(cursor, &head) || (head & 1 && !cursor_varint(cursor, &sample->value)) ||
        !cursor_varint(cursor, &step))
        return false;
    sample->id = (uint32_t)(head >> 1);
    sample->time_ns += zigzag_decode(step);
    return true;
}
