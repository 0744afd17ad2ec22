#include "symbols/downloader.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/lazy.h"
#include "base/memory.h"

enum {
    CHANNEL_FD = 3,
    MOST_INHERITED_FDS = 1024,
};

/* From elfutils/debuginfod.h, which most systems ship apart from libdw's headers. */
struct debuginfod_client *debuginfod_begin(void);
void debuginfod_set_progressfn(struct debuginfod_client *client,
                               int (*progress)(struct debuginfod_client *, long, long));
const char *debuginfod_get_url(struct debuginfod_client *client);
int debuginfod_find_debuginfo(struct debuginfod_client *client, const unsigned char *build_id,
                              int size, char **path);
#define DEBUGINFOD_LIBRARY "libdebuginfod.so.1"
#define DEBUGINFOD(function) LAZY(DEBUGINFOD_LIBRARY, function)

/* In the order that debuginfod-find(1) gives. */
char *downloader_cache_path(const char *build_id)
{
    const char *home = getenv("HOME") ? getenv("HOME") : "";
    AUTO_FREE char *old_folder = easprintf("%s/.debuginfod_client_cache", home);
    if (getenv("DEBUGINFOD_CACHE_PATH"))
        return easprintf("%s/%s/debuginfo", getenv("DEBUGINFOD_CACHE_PATH"), build_id);
    if (access(old_folder, F_OK) == 0)
        return easprintf("%s/%s/debuginfo", old_folder, build_id);
    if (getenv("XDG_CACHE_HOME"))
        return easprintf("%s/debuginfod_client/%s/debuginfo", getenv("XDG_CACHE_HOME"), build_id);
    return easprintf("%s/.cache/debuginfod_client/%s/debuginfo", home, build_id);
}

static bool send_report(const struct download_report *report)
{
    return send(CHANNEL_FD, report, sizeof *report, MSG_NOSIGNAL) > 0;
}

/* A result other than 0 cancels the download. */
static int report_progress(struct debuginfod_client *client, long done, long total)
{
    /* Until a server has answered, and so there is a URL, `done` counts other things than bytes. */
    struct download_report report = {.state = DOWNLOAD_GOES_ON};
    if (DEBUGINFOD(debuginfod_get_url)(client)) {
        report.done_bytes = done > 0 ? (uint64_t)done : 0;
        report.total_bytes = total > 0 ? (uint64_t)total : 0;
    }
    return !send_report(&report);
}

/* Some versions take a cancelled download for a missing file, and say so with an empty one. For ten
 * minutes then, no tool would ask again. */
static void forget_miss(const char *build_id)
{
    AUTO_FREE char *path = downloader_cache_path(build_id);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size == 0)
        unlink(path);
}

static struct download_report download(struct debuginfod_client *client, const char *build_id)
{
    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int fd =
        DEBUGINFOD(debuginfod_find_debuginfo)(client, (const unsigned char *)build_id, 0, &path);
    if (fd < 0)
        return (struct download_report){.state = DOWNLOAD_FAILED, .errnum = -fd};
    struct download_report report = {.state = DOWNLOAD_DONE};
    snprintf(report.path, sizeof report.path, "%s", path);
    return report;
}

/* The libcurl in the portable archive cannot know where a system keeps its certificates, so it
 * reads them from descriptor 0. */
static int open_certificates(void)
{
    const char *const paths[] = {getenv("SSL_CERT_FILE"),
                                 "/etc/ssl/certs/ca-certificates.crt",
                                 "/etc/pki/tls/certs/ca-bundle.crt",
                                 "/etc/ssl/ca-bundle.pem",
                                 "/etc/ssl/cert.pem",
                                 "/dev/null"};
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < COUNT_OF(paths); i++)
        fd = paths[i] ? open(paths[i], O_RDONLY) : -1;
    return fd;
}

/* It may outlive sprof by a moment, and must not keep a pipe or a port open meanwhile. */
static void replace_descriptors(int channel)
{
    dup2(channel, CHANNEL_FD);
    for (int fd = 0; fd < MOST_INHERITED_FDS; fd++)
        if (fd != CHANNEL_FD)
            close(fd);
    dup2(open_certificates(), STDIN_FILENO);
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
}

void downloader_run(const void *unused, int channel)
{
    (void)unused;
    /* Ctrl-C is for sprof to answer. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    replace_descriptors(channel);
    struct debuginfod_client *client = NULL;
    char build_id[256];
    for (ssize_t size; (size = recv(CHANNEL_FD, build_id, sizeof build_id - 1, 0)) > 0;) {
        build_id[size] = '\0';
        if (!client && lazy_load(DEBUGINFOD_LIBRARY) && DEBUGINFOD(debuginfod_get_url))
            client = DEBUGINFOD(debuginfod_begin)();
        struct download_report report = {.state = DOWNLOAD_NO_LIBRARY};
        if (client) {
            DEBUGINFOD(debuginfod_set_progressfn)(client, report_progress);
            report = download(client, build_id);
        }
        if (!send_report(&report))
            forget_miss(build_id);
    }
}
