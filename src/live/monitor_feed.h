/* Carries a recording's state and figures from the recorder's threads to the monitor's readers.
 * Any thread may call any of these, and the recorder's never wait for figures to be added up. */
#pragma once

#include <pthread.h>

#include "live/monitor_page.h"

struct monitor_feed {
    uint64_t refresh_ns;

    pthread_mutex_t figures_lock; /* taken first; for `live` */
    struct live live;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    struct monitor_state state;
    int next_fd;      /* a file that `live` has yet to open, or -1 */
    uint64_t changes; /* of the state */
    unsigned stream_count;
};

/* `filter` is borrowed. */
void monitor_feed_init(struct monitor_feed *feed, const struct filter *filter, uint64_t refresh_ns);
void monitor_feed_deinit(struct monitor_feed *feed);

/* The figures are of the file that `fd` has open from now on. No argument of these is kept. */
void monitor_feed_show_file(struct monitor_feed *feed, int fd, const char *path);

/* `reason` is NULL while sampling is on. */
void monitor_feed_show_pause(struct monitor_feed *feed, const char *reason);

void monitor_feed_show_saved(struct monitor_feed *feed, const char *path);
void monitor_feed_show_failure(struct monitor_feed *feed, const char *message);
void monitor_feed_show_end(struct monitor_feed *feed);

/* Gives the streams a little while to deliver the end. With none open, it returns at once. */
void monitor_feed_await_streams(struct monitor_feed *feed);

/* The whole page as it is now; to be freed. */
char *monitor_feed_page(struct monitor_feed *feed);

/* One reader's server-sent events. */
struct monitor_stream;

struct monitor_stream *monitor_stream_create(struct monitor_feed *feed);
void monitor_stream_destroy(struct monitor_stream *stream);

/* Waits up to a second for something to send. Gives 0 once the end has been read. */
size_t monitor_stream_read(struct monitor_stream *stream, char *buffer, size_t size);
