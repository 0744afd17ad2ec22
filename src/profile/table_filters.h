/* Which filters can act on which of the tables of events. */
#pragma once

#include "profile/event_tables.h"

struct unfit_filter {
    const char *option; /* such as "--focus"; NULL if there is none */
    const char *reason; /* why the table cannot follow it */
};

/* One that `filter` sets, and that would have no effect on the table. */
struct unfit_filter table_unfit_filter(enum event_table table, const struct filter *filter);

/* The same, among those that choose a part of the recording. The table then shows more than that.
 */
struct unfit_filter table_unfit_selection(enum event_table table, const struct filter *filter);
