/* What a page holds: facts as JSON, columns of numbers, and samples. data.js reads it. Times are in
 * nanoseconds. */
#pragma once

#include <cjson/cJSON.h>

#include "profile/sample_log.h"
#include "profile/view.h"

typedef VEC(uint8_t) byte_list;

struct payload {
    cJSON *facts;
    cJSON *places; /* in the facts: where each column is */
    byte_list columns;
    VEC(struct sample_log) samples; /* by series */
};

struct payload payload_create(const char *title, const struct value_unit *unit);

/* `size` is that of an item. */
void payload_add_column(struct payload *payload, const char *name, const void *items, size_t count,
                        size_t size);

/* A column with `value` for each of `count` values of `i`. */
#define PAYLOAD_COLUMN(type, payload, name, count, value)                                          \
    do {                                                                                           \
        AUTO_FREE type *items_ = ecalloc(count, sizeof *items_);                                   \
        for (size_t i = 0; i < (count); i++)                                                       \
            items_[i] = (type)(value);                                                             \
        payload_add_column(payload, name, items_, count, sizeof *items_);                          \
    } while (0)
#define PAYLOAD_IDS(...) PAYLOAD_COLUMN(uint32_t, __VA_ARGS__)
#define PAYLOAD_REALS(...) PAYLOAD_COLUMN(double, __VA_ARGS__)

/* A new, empty object at the end of the facts' array of that name. */
cJSON *payload_add_entry(struct payload *payload, const char *array);
cJSON *payload_add_function(struct payload *payload, const struct function *function);

/* A choice of what the page counts. */
void payload_add_measure(struct payload *payload, const struct profile *profile,
                         const struct measure *measure);

/* The samples of one thread and kind, in order of time. Set the first three. */
struct series {
    uint32_t thread;
    enum value_kind kind;
    bool is_idle; /* they are waits for input or work */
    size_t count;
    struct sample_log log;
};

/* `stack` is an index of the columns "stackLeaf" and "stackUserLeaf". */
void series_add(struct series *series, uint32_t stack, uint64_t end_ns, uint64_t value,
                uint64_t span_ns);

/* Takes its bytes over. */
void payload_add_series(struct payload *payload, struct series *series);

/* Prints the whole page, and frees the payload. */
void payload_print(FILE *out, struct payload *payload);

/* page_samples.c */
void payload_add_samples(struct payload *payload, const struct view *view);

/* page_events.c */
void payload_add_events(struct payload *payload, const struct view *view);
