/* The allocations of a view, by call stack. */
#pragma once

#include "profile/event_tables.h"

/* Fills TABLE_HEAP, and adds to TABLE_LEAKS what each of its rows has left. Neither is sorted. */
void heap_add_tables(struct event_tables *tables, const struct view *view);
