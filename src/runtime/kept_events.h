/* Events of a program's own trace that wait for their other end, with copies of their text. */
#pragma once

#include "chrome/event_writer.h"

struct kept_event {
    struct chrome_event shown;
    enum sprof_phase phase;
    bool begin_is_written;
    uint64_t order; /* in which the list got it */
    char *text;     /* the block that the name, the detail and the stack point into */
    char *content;
};

/* A zeroed one is empty. */
struct kept_list {
    struct kept_event *items;
    size_t count, capacity;
    uint64_t added;
};

/* Adds a copy, without the content. False if memory has run out. */
bool kept_push(struct kept_list *list, enum sprof_phase phase, const struct chrome_event *event);
void kept_deinit(struct kept_event *kept);
