/* The longest scopes, frames and traced calls, one by one. */
#pragma once

#include "profile/event_tables.h"

enum {
    MOST_SLOWEST = 1000
};

/* Adds TABLE_SLOWEST. The profile's samples must not have been summed. */
void slowest_add_table(struct event_tables *tables, const struct view *view);
