/* What a page holds: facts as JSON, and columns of numbers. data.js reads it. */
#pragma once

#include <cjson/cJSON.h>

#include "profile/view.h"

struct payload {
    cJSON *facts;
    cJSON *places; /* in the facts: where the columns of nodes and events are */
    VEC(uint8_t) columns;
};

/* The page's times are in these. */
static inline double milliseconds(uint64_t ns)
{
    return (double)ns / 1e6;
}

struct payload payload_create(void);

/* Gives the place of the column, for the facts. `size` is that of an item. */
cJSON *payload_add_column(struct payload *payload, const void *items, size_t count, size_t size);

/* A column with `value` for each of `count` values of `i`. `owner` gets its place, as `name`. */
#define PAYLOAD_COLUMN(type, payload, owner, name, count, value)                                   \
    do {                                                                                           \
        AUTO_FREE type *items_ = ecalloc(count, sizeof *items_);                                   \
        for (size_t i = 0; i < (count); i++)                                                       \
            items_[i] = (type)(value);                                                             \
        cJSON_AddItemToObject(owner, name,                                                         \
                              payload_add_column(payload, items_, count, sizeof *items_));         \
    } while (0)
#define PAYLOAD_IDS(...) PAYLOAD_COLUMN(uint32_t, __VA_ARGS__)
#define PAYLOAD_REALS(...) PAYLOAD_COLUMN(double, __VA_ARGS__)

/* A new, empty object at the end of the facts' array of that name. */
cJSON *payload_add_entry(struct payload *payload, const char *array);
void payload_add_function(struct payload *payload, const struct function *function);

/* Prints the whole page, and frees the payload. */
void payload_print(FILE *out, struct payload *payload);

/* page_events.c */
void payload_add_events(struct payload *payload, const struct view *view);
