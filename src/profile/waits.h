/* A view's waits as rows, each named by enough of its callers to tell it from the others. */
#pragma once

#include "profile/rows.h"

/* For the threads that `counted` marks, by their ids; or for all if it is NULL. The waits that hold
 * the program up come first, and then the rest; each greatest first. */
row_list rows_of_waits(const struct view *view, const bool *counted);

/* "read in load", to be freed. */
char *wait_call_text(const struct row *row);

/* A row's callers as far as the one that names it, as "inner < outer", or "". To be freed. */
char *wait_callers_text(const struct view *view, const struct row *row);

/* Whether it is enough of the elapsed time to go before the idle waits. */
bool wait_is_long(const struct view *view, uint64_t wait_ns);
