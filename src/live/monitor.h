/* A page of the hottest lines during a recording. It is served on loopback, to whoever has the URL,
 * and no request changes anything. */
#pragma once

#include "profile/view.h"

struct monitor;

/* Takes the port, or any with 0, and starts no thread. `filter` is borrowed. */
MUST_USE struct error *monitor_create(unsigned port, uint64_t refresh_ns,
                                      const struct filter *filter, struct monitor **monitor);
const char *monitor_url(const struct monitor *monitor);

/* Serves the results file that `fd` has open from now on. `fd` is not kept. */
void monitor_show(struct monitor *monitor, int fd);

/* NULL is allowed. */
void monitor_destroy(struct monitor *monitor);
