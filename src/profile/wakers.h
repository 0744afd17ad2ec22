/* The table of who woke whom. */
#pragma once

#include "profile/event_tables.h"

/* Fills TABLE_WAKERS. */
void wakers_add_table(struct event_tables *tables, const struct view *view);

/* Why the profile can have no such rows; NULL if it may. */
const char *wakers_shortfall(const struct profile *profile);
