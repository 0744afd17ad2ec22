#include "symbols/debuginfod.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/helper.h"
#include "base/intern.h"
#include "base/numbers.h"
#include "base/text.h"
#include "symbols/downloader.h"

/* How long a server may stay silent: before a file's first byte, and after it. */
#define ANSWER_TIMEOUT_NS (3 * SECOND)
#define STALL_TIMEOUT_NS (10 * SECOND)
/* A failure that took this long is not risked again. */
#define SLOW_FAILURE_NS SECOND

enum {
    SKIP_CHECK_MS = 20
};

static const char skipped_trouble[] = "the download was skipped";

struct debuginfod {
    pthread_mutex_t turn; /* held for a whole download, and for the next two members */
    int channel;          /* -1 once sprof has given up */
    struct intern_table asked;

    pthread_mutex_t lock; /* for the rest */
    struct download_progress progress;
    uint64_t skip_from_ns;
    char *trouble;
};

struct debuginfod *debuginfod_create(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[strspn(urls, " ")])
        return NULL;
    struct debuginfod *servers = ecalloc(1, sizeof *servers);
    *servers = (struct debuginfod){.turn = PTHREAD_MUTEX_INITIALIZER,
                                   .channel = helper_start(downloader_run, NULL),
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .skip_from_ns = NEVER};
    if (servers->channel < 0)
        servers->trouble = easprintf("no process could be started for it: %m");
    return servers;
}

/* A child that has yet to exec may have the descriptor too, so closing it is not enough. */
static void dismiss_downloader(struct debuginfod *servers)
{
    shutdown(servers->channel, SHUT_RDWR);
    fd_close(&servers->channel);
}

void debuginfod_destroy(struct debuginfod *servers)
{
    if (!servers)
        return;
    dismiss_downloader(servers);
    intern_deinit(&servers->asked);
    free(servers->trouble);
    free(servers);
}

/* Takes `trouble`. */
static void set_trouble(struct debuginfod *servers, char *trouble)
{
    pthread_mutex_lock(&servers->lock);
    free(servers->trouble);
    servers->trouble = trouble;
    pthread_mutex_unlock(&servers->lock);
}

static void give_up(struct debuginfod *servers, char *trouble)
{
    set_trouble(servers, trouble);
    dismiss_downloader(servers);
}

static void set_progress(struct debuginfod *servers, const char *module,
                         const struct download_report *report)
{
    pthread_mutex_lock(&servers->lock);
    snprintf(servers->progress.module, sizeof servers->progress.module, "%s", module);
    servers->progress.done_bytes = report->done_bytes;
    servers->progress.total_bytes = report->total_bytes;
    pthread_mutex_unlock(&servers->lock);
}

static bool is_skipped(struct debuginfod *servers)
{
    pthread_mutex_lock(&servers->lock);
    bool skipped = clock_now_ns() >= servers->skip_from_ns;
    pthread_mutex_unlock(&servers->lock);
    return skipped;
}

/* DEBUGINFOD_TIMEOUT is in seconds, and 0 or less is no limit. */
static uint64_t silence_limit_ns(bool has_answered)
{
    const char *given = getenv("DEBUGINFOD_TIMEOUT");
    if (!given || !*given)
        return has_answered ? STALL_TIMEOUT_NS : ANSWER_TIMEOUT_NS;
    long seconds = strtol(given, NULL, 10);
    return seconds > 0 && seconds < INT32_MAX ? (uint64_t)seconds * SECOND : NEVER;
}

/* Gives the last report, which says that the download goes on if sprof has given up. */
static struct download_report await_download(struct debuginfod *servers, const char *module)
{
    struct download_report report = {0};
    uint64_t heard_ns = clock_now_ns();
    while (report.state == DOWNLOAD_GOES_ON && servers->channel >= 0) {
        set_progress(servers, module, &report);
        uint64_t earlier_bytes = report.done_bytes;
        uint64_t limit_ns = silence_limit_ns(earlier_bytes);
        /* Reports pile up while sprof is suspended, so silence is judged only once all are read. */
        bool has_report = poll(&(struct pollfd){servers->channel, POLLIN, 0}, 1, SKIP_CHECK_MS) > 0;
        if (has_report && recv(servers->channel, &report, sizeof report, 0) != sizeof report)
            give_up(servers, estrdup("the process that downloads it has ended"));
        else if (report.state == DOWNLOAD_GOES_ON && is_skipped(servers))
            give_up(servers, estrdup(skipped_trouble));
        else if (report.done_bytes != earlier_bytes)
            heard_ns = clock_now_ns();
        else if (!has_report && clock_now_ns() - heard_ns > limit_ns)
            give_up(servers, easprintf("the server was silent for %s; set DEBUGINFOD_TIMEOUT to "
                                       "wait longer, or unset DEBUGINFOD_URLS",
                                       text_duration(limit_ns).text));
    }
    set_progress(servers, "", &report);
    return report;
}

static void learn_from_failure(struct debuginfod *servers, const struct download_report *report,
                               uint64_t took_ns)
{
    if (report->state == DOWNLOAD_NO_LIBRARY)
        give_up(servers, estrdup("libdebuginfod 0.179 or later is not installed"));
    if (report->state != DOWNLOAD_FAILED || report->errnum == ENOENT)
        return;
    set_trouble(servers, estrdup(strerror(report->errnum)));
    if (took_ns > SLOW_FAILURE_NS)
        dismiss_downloader(servers);
}

/* The path of the file, to be freed. There may be none there. */
static char *fetch(struct debuginfod *servers, const char *build_id, const char *module)
{
    bool is_new;
    intern(&servers->asked, build_id, strlen(build_id), &is_new);
    if (is_new && servers->channel >= 0) {
        uint64_t start_ns = clock_now_ns();
        send(servers->channel, build_id, strlen(build_id), MSG_NOSIGNAL);
        struct download_report report = await_download(servers, module);
        if (report.state == DOWNLOAD_DONE)
            return estrndup(report.path, sizeof report.path);
        learn_from_failure(servers, &report, clock_now_ns() - start_ns);
    }
    return downloader_cache_path(build_id);
}

int debuginfod_open(struct debuginfod *servers, const char *build_id, const char *module_path)
{
    if (!servers || !*build_id)
        return -1;
    pthread_mutex_lock(&servers->turn);
    AUTO_FREE char *path = fetch(servers, build_id, path_name(module_path));
    pthread_mutex_unlock(&servers->turn);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

struct download_progress debuginfod_progress(struct debuginfod *servers)
{
    struct download_progress progress = {0};
    if (!servers)
        return progress;
    pthread_mutex_lock(&servers->lock);
    progress = servers->progress;
    pthread_mutex_unlock(&servers->lock);
    return progress;
}

void debuginfod_skip_from(struct debuginfod *servers, uint64_t time_ns)
{
    if (!servers)
        return;
    pthread_mutex_lock(&servers->lock);
    servers->skip_from_ns = min_u64(servers->skip_from_ns, time_ns);
    /* The file may end before the thread that waits has noticed. */
    if (*servers->progress.module && time_ns <= clock_now_ns() && !servers->trouble)
        servers->trouble = estrdup(skipped_trouble);
    pthread_mutex_unlock(&servers->lock);
}

char *debuginfod_trouble(struct debuginfod *servers)
{
    if (!servers)
        return NULL;
    pthread_mutex_lock(&servers->lock);
    char *note = servers->trouble ? easprintf(NOT_FETCHED_WORDS "%s", servers->trouble) : NULL;
    pthread_mutex_unlock(&servers->lock);
    return note;
}
