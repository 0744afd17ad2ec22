/* Turns a ring's records into the events of the program's own trace. */
#pragma once

#include "runtime/json_out.h"
#include "wire/ring_reader.h"
#include "wire/tick_clock.h"

#pragma GCC visibility push(hidden)

/* An event with copies of its text. */
struct kept_event {
    struct ring_message message;
    uint64_t tid, time_ns;
    bool begin_is_written;
    char *text; /* the block that the message points into */
    char *content;
};

struct kept_list {
    struct kept_event *items;
    size_t count, capacity;
};

/* One ring's records. Zero it to start. */
struct trace_track {
    uint64_t tid, last_ns;
    uint64_t given_end_ns; /* of the last span with given times; 0 until this thread has had one */
    char *slots[RING_NAME_SLOTS];
    struct kept_list open;
    size_t written_depth; /* the open spans below this have had their B */
    size_t unkept_depth;  /* spans inside the open ones that found no memory */
};

/* Zero it and set up `out`. */
struct trace_events {
    struct json_out out;
    uint64_t pid, start_ns, lost, pairs;
    const struct tick_clock *clock; /* as it stood when the records were read */
    /* trace_links.c */
    struct kept_list links; /* waiting to be put in order */
    void *objects, *spans;  /* trees of those that are alive */
    uint64_t live_bytes;
};

void trace_take(struct trace_events *trace, struct trace_track *track, const uint64_t *words,
                size_t count);

/* Writes a B for each open span that has none, so that a crash leaves it in the file. */
void trace_show_open(struct trace_events *trace, struct trace_track *track);
void trace_end_track(struct trace_events *trace, struct trace_track *track, uint64_t time_ns);

void trace_metadata(struct trace_events *trace, const char *kind, const char *key, const char *text,
                    uint64_t tid);

/* Starts an event, up to its time. The caller may add members, and calls trace_finish_event. */
void trace_start_event(struct trace_events *trace, const struct kept_event *event,
                       const char *phase, uint64_t time_ns);
void trace_finish_event(struct trace_events *trace, const struct kept_event *event,
                        bool unfinished);

void trace_write_with_id(struct trace_events *trace, const struct kept_event *event,
                         const char *phase, uint64_t time_ns, bool unfinished);

/* Adds a copy. NULL, with a loss counted, if memory has run out. */
struct kept_event *kept_push(struct trace_events *trace, struct kept_list *list,
                             const struct kept_event *event);

/* trace_links.c: objects and async spans, whose two ends may come from two rings. It writes those
 * up to a time, by which all rings must have been read. */
void trace_write_links(struct trace_events *trace, uint64_t until_ns);

/* Lists what is still alive, and frees it. */
void trace_end_links(struct trace_events *trace, uint64_t time_ns);

#pragma GCC visibility pop
