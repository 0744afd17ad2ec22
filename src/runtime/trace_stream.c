#include "runtime/trace_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/memory.h"

enum {
    PAGE = 4096
};

static const char object_start[] = "{\"traceEvents\":[";
static const char array_start[] = "[               ";
_Static_assert(sizeof object_start == sizeof array_start, "one is written over the other");

/* A daemon may close every descriptor, and then open a file of its own under the same number. */
static bool owns_file(const struct trace_stream *stream)
{
    struct stat now;
    return fstat(stream->fd, &now) == 0 && now.st_dev == stream->file.st_dev &&
           now.st_ino == stream->file.st_ino;
}

/* A `drain` of the JSON writer. */
static void append(void *context, const char *bytes, size_t size)
{
    struct trace_stream *stream = context;
    if (stream->size + size + PAGE > sizeof stream->buffer)
        trace_stream_flush(stream);
    /* A crash can end a write between two pages, so no event that fits in one lies across them. */
    size_t left = PAGE - (stream->written + stream->size) % PAGE;
    if (size > left && size <= PAGE) {
        memset(stream->buffer + stream->size, ' ', left);
        stream->size += left;
    }
    memcpy(stream->buffer + stream->size, bytes, size);
    stream->size += size;
}

bool trace_stream_open(struct trace_stream *stream, const char *path)
{
    stream->json = (struct json_writer){.buffer = stream->event,
                                        .capacity = sizeof stream->event,
                                        .drain = append,
                                        .context = stream};
    stream->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
    fstat(stream->fd, &stream->file);
    append(stream, array_start, strlen(array_start));
    trace_stream_flush(stream);
    return !stream->failed;
}

void trace_stream_close(struct trace_stream *stream)
{
    if (owns_file(stream))
        fd_close(&stream->fd);
}

/* SIGPIPE and SIGXFSZ would end the program. They are blocked here, and taken if raised. */
static void take_write_signal(void)
{
    sigset_t raised;
    sigemptyset(&raised);
    sigaddset(&raised, errno == EPIPE ? SIGPIPE : SIGXFSZ);
    if (errno == EPIPE || errno == EFBIG)
        sigtimedwait(&raised, NULL, &(struct timespec){0});
}

void trace_stream_flush(struct trace_stream *stream)
{
    if (stream->size && !owns_file(stream)) {
        stream->fd = -1;
        stream->failed = true;
    }
    for (size_t done = 0; done < stream->size && !stream->failed;) {
        ssize_t size = write(stream->fd, stream->buffer + done, stream->size - done);
        stream->failed = size <= 0;
        done += (size_t)size;
        if (size < 0)
            take_write_signal();
    }
    stream->written += stream->size;
    stream->size = 0;
}

bool trace_stream_end_events(struct trace_stream *stream)
{
    trace_stream_flush(stream);
    json_end_array(&stream->json);
    if (stream->failed || !owns_file(stream))
        return false;
    return pwrite(stream->fd, object_start, strlen(object_start), 0) > 0;
}

bool trace_stream_finish(struct trace_stream *stream)
{
    json_flush(&stream->json);
    append(stream, "\n", 1);
    trace_stream_flush(stream);
    return !stream->failed;
}
