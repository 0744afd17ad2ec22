/* What the parts of the trace export share: the file, and how an event is printed. */
#pragma once

#include "base/json.h"
#include "base/map.h"
#include "export/export.h"
#include "export/slices.h"

struct trace {
    FILE *out;
    const struct view *view;
    enum trace_dialect dialect;
    bool has_events;
    struct map named; /* the processes and tracks that have had their names */
};

cJSON *trace_event(const char *name, const char *category, const char *phase);

/* Takes `event`. */
void trace_print(struct trace *trace, cJSON *event, uint64_t pid, uint64_t tid, double time_us);

/* Names a thread's process, and a track of the thread, unless they have names. The sampled stacks
 * are on track 0, whose tid is the thread's own. Gives the track's tid. */
uint64_t trace_name_track(struct trace *trace, uint32_t thread, unsigned track, const char *suffix);

/* Slices are nearly all of a trace, so cJSON prints each name once, and the numbers are added. This
 * gives that first part, to be freed. */
char *trace_slice_start(const char *name, const char *category);
void trace_print_slice(struct trace *trace, const char *start, uint64_t pid, uint64_t tid,
                       uint64_t start_ns, uint64_t duration_ns);

/* event_plan.c, trace_events.c: what the program sent, kept within `max_bytes` */
struct event_plan {
    uint64_t least_ns; /* shorter spans are left out */
    uint64_t stride;   /* of other events, one in this many is kept */
    size_t bytes;
};

struct event_plan trace_plan_events(const struct view *view, enum trace_dialect dialect,
                                    size_t max_bytes);
void trace_print_events(struct trace *trace, const struct event_plan *plan);

/* catapult.c */
struct event;
void catapult_print_samples(struct trace *trace, const struct timeline *timeline, size_t max_bytes);
void catapult_print_stack_frames(struct trace *trace, const struct timeline *timeline);
cJSON *catapult_memory_dump(const struct profile *profile, const struct event *dump);
