#include "live/monitor_feed.h"

#include <fcntl.h>

#include "base/threads.h"

/* The page takes a longer silence to mean that sprof is suspended. */
#define HEARTBEAT_NS SECOND
/* A reader that has stopped reading must not keep sprof from exiting. */
#define FAREWELL_NS (3 * SECOND)
/* Snapshots can change the state far faster than anyone reads. */
#define LEAST_INTERVAL_NS (100 * MILLISECOND)

struct monitor_stream {
    struct monitor_feed *feed;
    uint64_t changes_sent, sent_ns, figures_due_ns;
    char *events;
    const char *unread;
    bool has_ended;
};

/* The page's parts at one moment. */
struct moment {
    char *state, *figures;
    uint64_t changes;
    bool has_ended;
};

static void moment_deinit(struct moment *moment)
{
    free(moment->state);
    free(moment->figures);
}

void monitor_feed_init(struct monitor_feed *feed, const struct filter *filter, uint64_t refresh_ns)
{
    *feed = (struct monitor_feed){.refresh_ns = refresh_ns,
                                  .figures_lock = PTHREAD_MUTEX_INITIALIZER,
                                  .live.filter = *filter,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .next_fd = -1};
    feed->live.filter.level = LEVEL_LINE;
    condition_init(&feed->changed);
}

void monitor_feed_deinit(struct monitor_feed *feed)
{
    live_deinit(&feed->live);
    fd_close(&feed->next_fd);
    free(feed->state.paused_for);
    free(feed->state.path);
    free(feed->state.saved_path);
    free(feed->state.failure);
}

static void announce_and_unlock(struct monitor_feed *feed)
{
    feed->changes++;
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
}

static void replace(char **text, const char *by)
{
    free(*text);
    *text = by ? estrdup(by) : NULL;
}

void monitor_feed_show_file(struct monitor_feed *feed, int fd, const char *path)
{
    pthread_mutex_lock(&feed->lock);
    fd_close(&feed->next_fd);
    feed->next_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    replace(&feed->state.path, path);
    announce_and_unlock(feed);
}

void monitor_feed_show_pause(struct monitor_feed *feed, const char *reason)
{
    pthread_mutex_lock(&feed->lock);
    replace(&feed->state.paused_for, reason);
    announce_and_unlock(feed);
}

void monitor_feed_show_saved(struct monitor_feed *feed, const char *path)
{
    pthread_mutex_lock(&feed->lock);
    replace(&feed->state.saved_path, path);
    feed->state.saved_count++;
    announce_and_unlock(feed);
}

void monitor_feed_show_failure(struct monitor_feed *feed, const char *message)
{
    pthread_mutex_lock(&feed->lock);
    replace(&feed->state.failure, message);
    announce_and_unlock(feed);
}

void monitor_feed_show_end(struct monitor_feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->state.stage = STAGE_ENDED;
    announce_and_unlock(feed);
}

void monitor_feed_await_streams(struct monitor_feed *feed)
{
    uint64_t deadline_ns = clock_now_ns() + FAREWELL_NS;
    pthread_mutex_lock(&feed->lock);
    while (feed->stream_count && condition_wait_until(&feed->changed, &feed->lock, deadline_ns))
        continue;
    pthread_mutex_unlock(&feed->lock);
}

/* It has figures if they are due, or if the state is not the one that the reader knows. The state
 * is read first, so figures that are called the last are. */
static struct moment take_moment(struct monitor_feed *feed, bool are_due, uint64_t changes_known)
{
    pthread_mutex_lock(&feed->figures_lock);
    pthread_mutex_lock(&feed->lock);
    struct moment moment = {.state = monitor_state_html(&feed->state),
                            .changes = feed->changes,
                            .has_ended = feed->state.stage == STAGE_ENDED};
    AUTO_CLOSE int next_fd = fd_take(&feed->next_fd);
    pthread_mutex_unlock(&feed->lock);
    if (next_fd >= 0)
        live_open(&feed->live, next_fd);
    if (are_due || moment.changes != changes_known) {
        live_update(&feed->live, true);
        moment.figures = monitor_figures_html(&feed->live);
    }
    pthread_mutex_unlock(&feed->figures_lock);
    return moment;
}

char *monitor_feed_page(struct monitor_feed *feed)
{
    CLEANUP(moment_deinit) struct moment moment = take_moment(feed, true, 0);
    return monitor_page_html(
        &(struct monitor_parts){.state = moment.state,
                                .figures = moment.figures,
                                .refresh_seconds = (feed->refresh_ns + SECOND - 1) / SECOND});
}

struct monitor_stream *monitor_stream_create(struct monitor_feed *feed)
{
    struct monitor_stream *stream = ecalloc(1, sizeof *stream);
    *stream = (struct monitor_stream){.feed = feed, .unread = ""};
    pthread_mutex_lock(&feed->lock);
    feed->stream_count++;
    pthread_mutex_unlock(&feed->lock);
    return stream;
}

void monitor_stream_destroy(struct monitor_stream *stream)
{
    struct monitor_feed *feed = stream->feed;
    pthread_mutex_lock(&feed->lock);
    feed->stream_count--;
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
    free(stream->events);
    free(stream);
}

static void await_turn(const struct monitor_stream *stream)
{
    struct monitor_feed *feed = stream->feed;
    pthread_mutex_lock(&feed->lock);
    while (feed->state.stage != STAGE_ENDED) {
        bool has_changed = feed->changes != stream->changes_sent;
        uint64_t interval_ns = has_changed ? LEAST_INTERVAL_NS : HEARTBEAT_NS;
        if (!condition_wait_until(&feed->changed, &feed->lock, stream->sent_ns + interval_ns))
            break;
    }
    pthread_mutex_unlock(&feed->lock);
}

static void make_events(struct monitor_stream *stream)
{
    stream->sent_ns = clock_now_ns();
    CLEANUP(moment_deinit)
    struct moment moment =
        take_moment(stream->feed, stream->sent_ns >= stream->figures_due_ns, stream->changes_sent);
    stream->changes_sent = moment.changes;
    stream->has_ended = moment.has_ended;
    free(stream->events);
    size_t size;
    FILE *out = eopen_memstream(&stream->events, &size);
    if (moment.figures) {
        fprintf(out, "event: figures\ndata: %s\n\n", moment.figures);
        stream->figures_due_ns = stream->sent_ns + stream->feed->refresh_ns;
    }
    fprintf(out, "event: state\ndata: %s\n\n", moment.state);
    if (moment.has_ended)
        fputs("event: end\ndata:\n\n", out);
    fclose(out);
    stream->unread = stream->events;
}

size_t monitor_stream_read(struct monitor_stream *stream, char *buffer, size_t size)
{
    if (!*stream->unread && !stream->has_ended) {
        await_turn(stream);
        make_events(stream);
    }
    size_t count = strnlen(stream->unread, size);
    memcpy(buffer, stream->unread, count);
    stream->unread += count;
    return count;
}
