/* The file of a program's own trace. Until it is completed it is an array that is still open, which
 * viewers accept, so a crash leaves a trace that loads. */
#pragma once

#include <sys/stat.h>

#include "chrome/json_writer.h"

enum {
    TRACE_STREAM_BUFFER_SIZE = 256 << 10,
    TRACE_STREAM_EVENT_SIZE = 160 << 10, /* the longest texts, with every byte escaped */
};

struct trace_stream {
    struct json_writer json; /* for the events; each flush of it must end one */
    int fd;
    struct stat file; /* as it was opened */
    bool failed;      /* a write has; nothing more is written */
    uint64_t written;
    size_t size;
    char buffer[TRACE_STREAM_BUFFER_SIZE], event[TRACE_STREAM_EVENT_SIZE];
};

/* `stream` must be zeroed. False if the file cannot be written; close it either way. */
bool trace_stream_open(struct trace_stream *stream, const char *path);

/* Closes the descriptor, if it is still the trace's. */
void trace_stream_close(struct trace_stream *stream);

/* Call with all signals blocked. */
void trace_stream_flush(struct trace_stream *stream);

/* Ends the array, and makes it the first member of an object, which the caller completes. False for
 * a pipe, which has already passed its start on, and stays an array. */
bool trace_stream_end_events(struct trace_stream *stream);

/* Writes the rest. False if any write has failed. */
bool trace_stream_finish(struct trace_stream *stream);
