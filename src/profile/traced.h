/* The exact calls of tracing mode, as a view shows them. */
#pragma once

#include "profile/event_tables.h"

/* Rows by function; their `id` is the view's. */
event_row_list traced_functions(const struct view *view);

/* A top-down tree in reading order: for all threads together, or for each in turn. */
event_row_list traced_paths(const struct view *view, bool by_thread);

event_row_list untraced_functions(const struct view *view);

/* Drops the paths below a share of the time, and gives their number. */
size_t traced_prune(event_row_list *rows, double min_percent);
