/* What the summary says of locks. */
#pragma once

#include "profile/event_tables.h"
#include "profile/lock_sums.h"
#include "report/table.h"

/* Each deadlock with its stacks, and a line for each lock that has cost much time: with its holder,
 * or else with the thread that woke its waiters. */
void locks_print_summary(const struct style *style, const struct view *view,
                         const struct event_tables *tables);

/* Whether it is surely a lock, and was waited for long enough to be named. */
bool lock_is_notable(const struct view *view, const struct lock_sum *lock);
