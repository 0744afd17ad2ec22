/* Pairs the ends of objects and async spans in a program's own trace, by the rules in
 * chrome/categories.h. Unlike sprof it writes a begin at once, so that a crash leaves it. */
#pragma once

#include "runtime/kept_events.h"

/* Set the first member, and zero the rest. */
struct trace_links {
    struct json_writer *json;
    struct kept_list waiting; /* the caller adds the ends, and the memory dumps, in any order */
    void *objects, *spans;    /* trees of those that are alive */
    uint64_t live_bytes, lost;
};

/* Writes those up to a time, by which all rings must have been read. */
void trace_links_write(struct trace_links *links, uint64_t until_ns);

/* Writes the rest, lists what is still alive, and frees everything. */
void trace_links_finish(struct trace_links *links, uint64_t time_ns);
