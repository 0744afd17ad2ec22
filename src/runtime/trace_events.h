/* Turns a ring's records into the events of the program's own trace. Times in it count from its
 * start. An event that finds no memory is counted as lost. */
#pragma once

#include "runtime/trace_links.h"
#include "wire/ring_reader.h"
#include "wire/tick_clock.h"

/* What one ring has said so far. Zero it to start. */
struct trace_track {
    uint64_t tid, last_ns;
    bool has_given_track;  /* for this thread's spans with given times */
    uint64_t given_end_ns; /* of the last span there */
    char *slots[RING_NAME_SLOTS];
    struct kept_list open;
    size_t written_depth; /* the open spans below this have had their B */
    size_t unkept_depth;  /* spans inside the open ones that found no memory */
};

enum {
    TRACE_FRAME_NAMES = 16
};

/* The last of one name. */
struct frame_mark {
    bool is_used;
    char name[63]; /* not ended by NUL if it is full */
    uint64_t time_ns;
};

/* Set the first four members, and zero the rest. */
struct trace_events {
    struct json_writer *json;
    uint64_t pid, start_ns;
    struct trace_links links;
    uint64_t lost, pairs;
    struct frame_mark frames[TRACE_FRAME_NAMES];
};

/* `clock` is as it stood when the words were read. */
void trace_take(struct trace_events *trace, struct trace_track *track,
                const struct tick_clock *clock, const uint64_t *words, size_t count);

/* Writes a B for each open span that has none, so that a crash leaves it in the file. */
void trace_show_open(struct trace_events *trace, struct trace_track *track, uint64_t now_ns);

/* Ends its open spans as unfinished, and frees everything. */
void trace_end_track(struct trace_events *trace, struct trace_track *track, uint64_t time_ns);
