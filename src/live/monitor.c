#include "live/monitor.h"

#ifdef HAVE_MICROHTTPD

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <pthread.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/lazy.h"
#include "base/numbers.h"
#include "base/text.h"
#include "live/live.h"
#include "report/table.h"

enum {
    ROWS = 25,
    MOST_CONNECTIONS = 16,
    IDLE_SECONDS = 10,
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
    uint64_t refresh_seconds;
    pthread_mutex_t lock;
    struct live live;
};

static void print_text(FILE *out, const char *raw)
{
    AUTO_FREE char *text = text_printable(raw);
    for (const char *at = text; *at; at++)
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
}

static void print_table(FILE *out, const struct view *view, enum grouping grouping)
{
    bool shows_kernel = profile_tells_kernel_part(view->profile, &running_time);
    fprintf(out, "<h2>Hottest %s</h2><table><tr><th>self<th>total<th>%s<th>%s<th><th>",
            grouping == BY_LINE ? "lines" : "functions", view->profile->unit.noun,
            shows_kernel ? "kernel" : "");
    row_list rows = rows_grouped(view, grouping, &running_time);
    for (const struct row *row = rows.items;
         row < rows.items + min_u64(rows.count, ROWS) && values_running(row->self); row++) {
        double self = percent(values_running(row->self), values_running(view->counts.whole));
        fprintf(out,
                "\n<tr><td>%.1f%%<td>%.1f%%<td>%s<td>%s<td><meter value=%.1f max=100></meter><td>",
                self, percent(values_running(row->total), values_running(view->counts.whole)),
                view->profile->unit.text(values_running(row->self)).text,
                shows_kernel ? kernel_cell(row->self, &running_time).text : "", self);
        AUTO_FREE char *line = easprintf("%s:%" PRIu64, path_name(row->file), row->line);
        print_text(out, grouping == BY_LINE ? line : row->name);
        fputs(" <small>", out);
        print_text(out, grouping == BY_LINE ? row->name : path_name(row->module));
        fputs("</small>", out);
    }
    fputs("</table>\n", out);
    vec_deinit(&rows);
}

static void print_page(FILE *out, struct monitor *monitor)
{
    fprintf(
        out,
        "<!doctype html><html lang=en><meta charset=utf-8><meta http-equiv=refresh content=%" PRIu64
        "><title>sprof</title><style>:root{color-scheme:light dark;font:14px system-ui}"
        "body{margin:2em}h1{font-size:1.3em}h2{font-size:1.1em}small{opacity:.6}"
        "td,th{padding:1px 8px;text-align:right}td:last-child{text-align:left}</style>\n<h1>",
        monitor->refresh_seconds);
    const struct view *view = &monitor->live.view;
    if (!live_update(&monitor->live, true)) {
        fputs("No samples yet</h1>", out);
        return;
    }
    print_text(out, profile_text(view->profile, view->profile->run.command));
    fprintf(out, "</h1><p>%s elapsed, ", text_duration(view->profile->duration_ns).text);
    fprintf(out, "%s ", view->profile->unit.text(values_running(view->counts.whole)).text);
    print_text(out, profile_measure_name(view->profile, &running_time));
    fprintf(out, ", %" PRIu64 " samples</p>\n", view->counts.running);
    print_table(out, view, BY_LINE);
    print_table(out, view, BY_FUNCTION);
}

/* It takes as long wherever the first difference is. */
static bool has_token(const struct monitor *monitor, const char *path)
{
    int difference = strlen(path) != strlen(monitor->path);
    for (size_t i = 0; path[i] && monitor->path[i]; i++)
        difference |= path[i] ^ monitor->path[i];
    return !difference;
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
    char *page;
    size_t size;
    FILE *out = eopen_memstream(&page, &size);
    pthread_mutex_lock(&monitor->lock);
    if (status == MHD_HTTP_OK)
        print_page(out, monitor);
    else
        fputs("Open the URL that sprof printed.\n", out);
    pthread_mutex_unlock(&monitor->lock);
    fclose(out);
    struct MHD_Response *response =
        MICROHTTPD(MHD_create_response_from_buffer)(size, page, MHD_RESPMEM_MUST_FREE);
    MICROHTTPD(MHD_add_response_header)(response, "Content-Type", "text/html; charset=utf-8");
    MICROHTTPD(MHD_add_response_header)
    (response, "Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'");
    MICROHTTPD(MHD_add_response_header)(response, "Cache-Control", "no-store");
    mhd_result result = MICROHTTPD(MHD_queue_response)(connection, status, response);
    MICROHTTPD(MHD_destroy_response)(response);
    return result;
}

struct error *monitor_create(unsigned port, uint64_t refresh_ns, const struct filter *filter,
                             struct monitor **created)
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
                                .refresh_seconds = (refresh_ns + SECOND - 1) / SECOND,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .live.filter = *filter};
    monitor->path = strrchr(monitor->url, '/');
    monitor->live.filter.level = LEVEL_LINE;
    *created = monitor;
    return NULL;
}

const char *monitor_url(const struct monitor *monitor)
{
    return monitor->url;
}

void monitor_show(struct monitor *monitor, int fd)
{
    pthread_mutex_lock(&monitor->lock);
    live_open(&monitor->live, fd);
    pthread_mutex_unlock(&monitor->lock);
    if (!monitor->daemon)
        monitor->daemon = MICROHTTPD(MHD_start_daemon)(
            MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL, answer, monitor, MHD_OPTION_LISTEN_SOCKET,
            fd_take(&monitor->listener), MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
            MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
}

void monitor_destroy(struct monitor *monitor)
{
    if (!monitor)
        return;
    if (monitor->daemon)
        MICROHTTPD(MHD_stop_daemon)(monitor->daemon);
    fd_close(&monitor->listener);
    live_deinit(&monitor->live);
    free(monitor->url);
    free(monitor);
}

#else

struct error *monitor_create(unsigned port, uint64_t refresh_ns, const struct filter *filter,
                             struct monitor **monitor)
{
    (void)port, (void)refresh_ns, (void)filter, (void)monitor;
    return error_create("this sprof was built without libmicrohttpd; leave out --monitor");
}

/* There never is a monitor to call these on. */
const char *monitor_url(const struct monitor *monitor)
{
    return (const char *)monitor;
}

void monitor_show(struct monitor *monitor, int fd)
{
    (void)monitor, (void)fd;
}

void monitor_destroy(struct monitor *monitor)
{
    (void)monitor;
}

#endif
