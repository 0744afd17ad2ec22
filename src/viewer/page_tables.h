/* The tables of calls and events, as a page has them. */
#pragma once

#include "profile/event_tables.h"
#include "viewer/payload.h"

/* `partial` has the serials of the rows whose events are not all in the page. */
void payload_add_tables(struct payload *payload, const struct view *view,
                        struct event_tables *tables, const struct map *partial);
