/* The tables of lock holders and of deadlocks. */
#pragma once

#include "profile/event_tables.h"
#include "profile/lock_sums.h"

/* Fills TABLE_HOLDERS and TABLE_DEADLOCKS, and names the locks of TABLE_LOCKS. */
void holders_add_tables(struct event_tables *tables, const struct view *view);

/* "by flusher (cache.cpp:9) while it waited in read, in thread app (12)", for a sum whose holder is
 * known; to be freed. */
char *holder_text(const struct view *view, const struct lock_sum *sum);

/* "flusher (cache.cpp:9)", or the name alone; to be freed. */
char *node_text(const struct view *view, const struct node *node);
