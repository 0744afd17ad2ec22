/* What a page holds: facts as JSON, and columns of numbers. data.js reads it. */
#pragma once

#include <cjson/cJSON.h>

#include "profile/view.h"

struct payload {
    cJSON *facts;
    VEC(uint8_t) columns;
};

struct payload payload_create(void);

/* `type` is the name of a typed array in JavaScript, such as "Float64". */
void payload_add_column(struct payload *payload, const char *name, const char *type,
                        const void *items, size_t count, size_t item_size);

/* A column with `value` for each of `count` values of `i`. */
#define PAYLOAD_COLUMN(payload, name, type, c_type, count, value)                                  \
    do {                                                                                           \
        AUTO_FREE c_type *items_ = ecalloc(count, sizeof *items_);                                 \
        for (size_t i = 0; i < (count); i++)                                                       \
            items_[i] = (c_type)(value);                                                           \
        payload_add_column(payload, name, type, items_, count, sizeof *items_);                    \
    } while (0)
#define PAYLOAD_IDS(payload, name, count, value)                                                   \
    PAYLOAD_COLUMN(payload, name, "Uint32", uint32_t, count, value)
#define PAYLOAD_REALS(payload, name, count, value)                                                 \
    PAYLOAD_COLUMN(payload, name, "Float64", double, count, value)

void payload_add_function(struct payload *payload, const struct function *function);

/* Prints the whole page, and frees the payload. */
void payload_print(FILE *out, struct payload *payload);

/* page_events.c */
void payload_add_events(struct payload *payload, const struct view *view);
