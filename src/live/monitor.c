#include "live/monitor.h"

#ifdef HAVE_MICROHTTPD

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <sys/random.h>

#include "base/lazy.h"

enum {
    MOST_CONNECTIONS = 16,
    IDLE_SECONDS = 10,
    STREAM_BLOCK_BYTES = 16 << 10,
};

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result mhd_result;
#else
typedef int mhd_result;
#endif

struct monitor {
    int listener;
    struct MHD_Daemon *daemon;
    char *url;
    const char *path; /* in the URL */
    struct monitor_feed *feed;
};

/* It takes as long wherever the first difference is. */
static bool has_token(const struct monitor *monitor, const char *path)
{
    int difference = strlen(path) != strlen(monitor->path);
    for (size_t i = 0; path[i] && monitor->path[i]; i++)
        difference |= path[i] ^ monitor->path[i];
    return !difference;
}

/* It takes `response`. */
static mhd_result send_response(struct MHD_Connection *connection, unsigned status,
                                const char *type, struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    const char *const headers[][2] = {{"Content-Type", type},
                                      {"Content-Security-Policy",
                                       "default-src 'none'; style-src 'unsafe-inline'; "
                                       "script-src 'self'; connect-src 'self'; img-src data:"},
                                      {"Cache-Control", "no-store"}};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MICROHTTPD(MHD_add_response_header)(response, headers[i][0], headers[i][1]);
    mhd_result result = MICROHTTPD(MHD_queue_response)(connection, status, response);
    MICROHTTPD(MHD_destroy_response)(response);
    return result;
}

static struct MHD_Response *text_response(const char *text)
{
    return MICROHTTPD(MHD_create_response_from_buffer)(strlen(text), (void *)text,
                                                       MHD_RESPMEM_MUST_COPY);
}

static ssize_t read_stream(void *stream, uint64_t position, char *buffer, size_t size)
{
    (void)position;
    size_t count = monitor_stream_read(stream, buffer, size);
    return count ? (ssize_t)count : (ssize_t)MHD_CONTENT_READER_END_OF_STREAM;
}

static void destroy_stream(void *stream)
{
    monitor_stream_destroy(stream);
}

static struct MHD_Response *stream_response(struct monitor_feed *feed)
{
    return MICROHTTPD(MHD_create_response_from_callback)(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES,
                                                         read_stream, monitor_stream_create(feed),
                                                         destroy_stream);
}

static bool asks_for(struct MHD_Connection *connection, const char *part)
{
    const char *asked =
        MICROHTTPD(MHD_lookup_connection_value)(connection, MHD_GET_ARGUMENT_KIND, "part");
    return asked && text_equal(asked, part);
}

static mhd_result answer(void *context, struct MHD_Connection *connection, const char *path,
                         const char *method, const char *version, const char *upload,
                         size_t *upload_size, void **state)
{
    (void)version, (void)upload, (void)upload_size, (void)state;
    struct monitor *monitor = context;
    bool reads = text_equal(method, "GET") || text_equal(method, "HEAD");
    unsigned status = reads ? MHD_HTTP_OK : MHD_HTTP_METHOD_NOT_ALLOWED;
    if (!has_token(monitor, path))
        status = MHD_HTTP_NOT_FOUND;
    if (status != MHD_HTTP_OK)
        return send_response(connection, status, "text/plain",
                             text_response("Open the URL that sprof printed.\n"));
    if (asks_for(connection, "script"))
        return send_response(connection, status, "text/javascript", text_response(monitor_script));
    if (asks_for(connection, "events"))
        return send_response(connection, status, "text/event-stream",
                             stream_response(monitor->feed));
    AUTO_FREE char *page = monitor_feed_page(monitor->feed);
    return send_response(connection, status, "text/html; charset=utf-8", text_response(page));
}

struct error *monitor_create(unsigned port, struct monitor_feed *feed, struct monitor **created)
{
    if (!lazy_load(MICROHTTPD_LIBRARY))
        return error_create(MICROHTTPD_LIBRARY
                            " is not installed; install it, or leave out --monitor");
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    uint64_t token[2];
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, MOST_CONNECTIONS) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0 ||
        getrandom(token, sizeof token, 0) != sizeof token)
        return error_from_errno(
            errno,
            "cannot serve the monitor on port %u: %m; choose another, or let --monitor pick one",
            port);
    struct monitor *monitor = ecalloc(1, sizeof *monitor);
    *monitor = (struct monitor){.listener = fd_take(&listener),
                                .url = easprintf("http://127.0.0.1:%u/%016" PRIx64 "%016" PRIx64,
                                                 ntohs(address.sin_port), token[0], token[1]),
                                .feed = feed};
    monitor->path = strrchr(monitor->url, '/');
    *created = monitor;
    return NULL;
}

const char *monitor_url(const struct monitor *monitor)
{
    return monitor->url;
}

/* A stream waits between its events, and so has a thread of its own. */
void monitor_start(struct monitor *monitor)
{
    monitor->daemon = MICROHTTPD(MHD_start_daemon)(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, 0, NULL, NULL, answer,
        monitor, MHD_OPTION_LISTEN_SOCKET, fd_take(&monitor->listener), MHD_OPTION_CONNECTION_LIMIT,
        MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
}

void monitor_destroy(struct monitor *monitor)
{
    if (!monitor)
        return;
    monitor_feed_await_streams(monitor->feed);
    if (monitor->daemon)
        MICROHTTPD(MHD_stop_daemon)(monitor->daemon);
    fd_close(&monitor->listener);
    free(monitor->url);
    free(monitor);
}

#else

struct error *monitor_create(unsigned port, struct monitor_feed *feed, struct monitor **monitor)
{
    (void)port, (void)feed, (void)monitor;
    return error_create("this sprof was built without libmicrohttpd; leave out --monitor");
}

/* There never is a monitor to call these on. */
const char *monitor_url(const struct monitor *monitor)
{
    return (const char *)monitor;
}

void monitor_start(struct monitor *monitor)
{
    (void)monitor;
}

void monitor_destroy(struct monitor *monitor)
{
    (void)monitor;
}

#endif
