/* Writes trace events as JSON to a descriptor, with libc alone. The file is an array that is
 * still open, which viewers accept, until json_out_finish makes it an object. */
#pragma once

#include <iconv.h>
#include <locale.h>
#include <sys/stat.h>

#include "runtime/runtime.h"

#pragma GCC visibility push(hidden)

enum {
    JSON_OUT_BUFFER_SIZE = 256 << 10,
    JSON_OUT_EVENT_SIZE = 160 << 10, /* the longest texts, with every byte escaped */
};

struct json_out {
    int fd;
    struct stat file; /* as it was opened */
    bool failed, has_events;
    iconv_t decoder;
    locale_t c_locale;
    uint64_t written;
    size_t size, event_size;
    char buffer[JSON_OUT_BUFFER_SIZE], event[JSON_OUT_EVENT_SIZE];
};

/* `out` must be zeroed. Gives an enum sprof_status; call json_out_deinit either way. */
int json_out_init(struct json_out *out, const char *path);
void json_out_deinit(struct json_out *out);

/* Closes the descriptor, if it is still the trace's. */
void json_out_close(struct json_out *out);

/* An event is made of these, and ended by json_out_event. What does not fit is left out. */
void json_raw(struct json_out *out, const char *json);
void json_string(struct json_out *out, const char *text, size_t size);
void json_integer(struct json_out *out, uint64_t number);
void json_microseconds(struct json_out *out, uint64_t ns);
void json_double(struct json_out *out, double number);
void json_out_event(struct json_out *out);

void json_out_flush(struct json_out *out);

/* What has been made since the last event becomes the object's last members. False if any write
 * failed. */
bool json_out_finish(struct json_out *out);

#pragma GCC visibility pop
