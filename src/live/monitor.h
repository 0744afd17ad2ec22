/* Serves a page of a recording's progress and hottest lines. It is on loopback, for whoever has the
 * URL, and no request changes anything. */
#pragma once

#include "live/monitor_feed.h"

struct monitor;

/* Takes the port, or any with 0, and starts no thread. `feed` is borrowed. */
MUST_USE struct error *monitor_create(unsigned port, struct monitor_feed *feed,
                                      struct monitor **monitor);
const char *monitor_url(const struct monitor *monitor);

/* Starts the threads that answer. */
void monitor_start(struct monitor *monitor);

/* If it was started, the feed must have ended. NULL is allowed. */
void monitor_destroy(struct monitor *monitor);
