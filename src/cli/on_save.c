#include "cli/on_save.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/helper.h"
#include "cli/cli.h"

struct job {
    const char *command; /* as the user knows it */
    const char *script;
};

static void reap(const char *command, int flags)
{
    for (int status; waitpid(-1, &status, flags) > 0;)
        if (status)
            say("`%s` failed with status %d", command,
                WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static void run_for_each_file(const void *context, int channel)
{
    const struct job *job = context;
    /* Ctrl-C ends an attach, whose file is yet to come. */
    sigset_t all;
    sigset_t inherited;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited);
    signal(SIGCHLD, SIG_DFL);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &inherited);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    /* stdin and stdout are the program's. */
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    char path[PATH_MAX + 1];
    char *words[] = {"sh", "-c", (char *)job->script, "sh", path, NULL};
    for (ssize_t size; (size = recv(channel, path, PATH_MAX, 0)) > 0; reap(job->command, WNOHANG)) {
        path[size] = '\0';
        int errnum = posix_spawn(NULL, "/bin/sh", NULL, &attributes, words, environ);
        if (errnum)
            say("cannot run /bin/sh: %s", strerror(errnum));
    }
    reap(job->command, 0);
}

static struct error *start_helper(const char *command, const char *script, int *channel)
{
    *channel = helper_start(run_for_each_file, &(struct job){command, script});
    if (*channel < 0)
        return error_from_errno(errno, "cannot start a process for `%s`: %m", command);
    return NULL;
}

struct error *on_save_start(const char *command, int *channel)
{
    AUTO_FREE char *script = easprintf("%s \"$@\"", command);
    return start_helper(command, script, channel);
}

bool has_browser(void)
{
    return getenv("BROWSER") || getenv("DISPLAY") || getenv("WAYLAND_DISPLAY");
}

/* A browser may stay open for days, so it is not waited for. */
struct error *on_save_start_browser(int *channel)
{
    return start_helper(
        getenv("BROWSER") ? getenv("BROWSER") : "xdg-open",
        "set -- ${BROWSER:-xdg-open} \"$1\"; command -v \"$1\" > /dev/null || exit; "
        "\"$@\" > /dev/null 2>&1 &",
        channel);
}

void on_save_hand_over(int channel, const char *path)
{
    AUTO_FREE char *real = channel < 0 ? NULL : realpath(path, NULL);
    if (channel >= 0 && (!real || send(channel, real, strlen(real), MSG_NOSIGNAL) < 0))
        say("%s was not handed on: %s", path, strerror(errno));
}

void on_save_finish(int *channel)
{
    if (shutdown(*channel, SHUT_WR) == 0)
        recv(*channel, &(char){0}, 1, 0);
    fd_close(channel);
}
