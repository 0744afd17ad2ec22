/* A trace that is being exported, and the tracks that its events lie on. */
#pragma once

#include "base/map.h"
#include "chrome/event_writer.h"
#include "export/export.h"

struct trace {
    struct json_writer json;
    const struct view *view;
    enum trace_dialect dialect;
    struct map named; /* the processes and tracks that have had their names */
};

/* Names a thread's process, and a track of the thread, unless they have names. The sampled stacks
 * are on track 0, whose tid is the thread's own. Gives the track's tid. */
uint64_t trace_name_track(struct trace *trace, uint32_t thread, unsigned track, const char *suffix);
