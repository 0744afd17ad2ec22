/* State that other parts of sprof keep for a thread, process or module. Each part sees only its
 * own, and all of it is freed with its holder. A zeroed list is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One constant for each kind of state. Its address is the key. */
struct attachment_type {
    size_t size;
    void (*deinit)(void *state); /* may be NULL */
    bool ends_at_exec;
};

struct attachments {
    struct attachment *first;
};

/* NULL if there is none yet. */
void *attachment_find(const struct attachments *list, const struct attachment_type *type);

/* Adds a zeroed one if there is none. It never moves. */
void *attachment_get(struct attachments *list, const struct attachment_type *type);

void attachments_end_at_exec(struct attachments *list);
void attachments_deinit(struct attachments *list);
