/* What sprof_self_attach starts. Its arguments are the PID, the rate, the folder, and a program for
 * each snapshot or "". Shipped programs rely on them. */
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/recording.h"
#include "wire/request.h"

static void tell(const char *text)
{
    send(SELF_FD, text, strlen(text), MSG_NOSIGNAL);
}

static void report_start(const struct error *error)
{
    AUTO_FREE char *text = easprintf("%c%s", error ? '-' : '+', error ? error->message : "");
    tell(text);
    close(SELF_FD);
}

static struct error *make_folders(const char *path)
{
    for (const char *end = path; end;) {
        end = strchr(end + 1, '/');
        AUTO_FREE char *folder = estrndup(path, end ? (size_t)(end - path) : strlen(path));
        struct stat status;
        if (stat(folder, &status) != 0 && mkdir(folder, 0777) != 0 && errno != EEXIST)
            return error_from_errno(errno, "cannot make the folder %s: %m", folder);
    }
    return NULL;
}

static struct error *set(struct options *options, const char *name, const char *value)
{
    return error_wrap(options_set(options, option_find(name, FOR_RECORD), value), "%s", name);
}

static struct error *configure(struct options *options, char *const *arguments)
{
    options->api = options->silent = true;
    options->children = false; /* Yama's grant is for the one process */
    TRY(set(options, "pid", arguments[0]));
    TRY(set(options, "rate", arguments[1]));
    AUTO_FREE char *folder = easprintf("%s/", arguments[2]);
    TRY(set(options, "output", folder));
    TRY(make_folders(folder));
    AUTO_FREE char *program = text_command_line(arguments[3], strlen(arguments[3]));
    return *arguments[3] ? set(options, "on-save", program) : NULL;
}

int command_self_attach(char *const *arguments)
{
    AUTO_FREE char *greeting = easprintf(SELF_GREETING "%d", getpid());
    tell(greeting);
    if (!arguments[0] || !arguments[1] || !arguments[2] || !arguments[3] ||
        recv(SELF_FD, &(char){0}, 1, 0) != 1)
        return fail(error_create(SELF_OPTION " is for sprof_self_attach; use -p PID"), EXIT_MISUSE);
    fcntl(SELF_FD, F_SETFD, FD_CLOEXEC);
    CLEANUP(options_deinit) struct options options;
    options_init(&options);
    AUTO_ERROR struct error *error = configure(&options, arguments);
    if (!error)
        return recording_run(&options, (struct recording_listener){.started = report_start});
    report_start(error);
    return EXIT_RECORDING_FAILED;
}
