#include "target/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/text.h"

void inheritance_save(struct inheritance *inheritance)
{
    sigprocmask(SIG_SETMASK, NULL, &inheritance->blocked);
    sigaction(SIGCHLD, NULL, &inheritance->on_child);
    getrlimit(RLIMIT_NOFILE, &inheritance->descriptors);
}

/* 0 if the file can be run, or else an errno. */
static int check_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOTDIR ? ENOENT : errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

static struct error *cannot_run(const char *path, int errnum)
{
    const char *remedy = errnum == ENOENT   ? "; check the path"
                         : errnum == EACCES ? "; it must be executable (chmod +x)"
                         : errnum == EISDIR ? "; name the program inside it"
                                            : "";
    return error_from_errno(errnum, "cannot run %s: %m%s", path, remedy);
}

struct error *program_find(const char *name, char **path)
{
    if (strchr(name, '/')) {
        int errnum = check_runnable(name);
        *path = errnum ? NULL : estrdup(name);
        return errnum ? cannot_run(name, errnum) : NULL;
    }
    AUTO_FREE char *folders = estrdup(getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin");
    AUTO_FREE char *refused = NULL;
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *candidate = easprintf("%s/%s", *folder ? folder : ".", name);
        int errnum = check_runnable(candidate);
        if (!errnum) {
            *path = TAKE(candidate);
            return NULL;
        }
        if (errnum == EACCES && !refused && access(candidate, F_OK) == 0)
            refused = TAKE(candidate);
    }
    if (refused)
        return cannot_run(refused, EACCES);
    if (check_runnable(name) == 0)
        return error_from_errno(ENOENT, "cannot run %s: it is not on PATH; type ./%s", name, name);
    return error_from_errno(ENOENT,
                            "cannot run %s: there is no such program on PATH; check the "
                            "name or give its path",
                            name);
}

static _Noreturn void child_run(int channel, const struct launch_request *request)
{
    char go;
    if (read(channel, &go, 1) != 1)
        _exit(125);
    for (char *const *entry = request->environment; *entry; entry++)
        putenv(*entry);
    sigaction(SIGCHLD, &request->inheritance->on_child, NULL);
    setrlimit(RLIMIT_NOFILE, &request->inheritance->descriptors);
    sigprocmask(SIG_SETMASK, &request->inheritance->blocked, NULL);
    /* The path was found from sprof's folder, so it must not count from the new one. */
    const char *path = request->directory && *request->path != '/'
                           ? easprintf("%s/%s", get_current_dir_name(), request->path)
                           : request->path;
    if (!request->directory || chdir(request->directory) == 0)
        execvp(path, request->arguments);
    int errnum = errno;
    send(channel, &errnum, sizeof errnum, MSG_NOSIGNAL);
    _exit(127);
}

struct error *launch_prepare(struct launch *launch, const struct launch_request *request)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(errno, "cannot start %s: %m", request->path);
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    launch->pid = fork();
    if (launch->pid < 0)
        return error_from_errno(errno, "cannot start %s: %m", request->path);
    if (launch->pid == 0) {
        close(ours);
        child_run(theirs, request);
    }
    launch->channel = fd_take(&ours);
    return NULL;
}

void launch_cancel(struct launch *launch)
{
    fd_close(&launch->channel);
    waitpid(launch->pid, NULL, 0);
}

struct error *launch_release(struct launch *launch, const char *path)
{
    int errnum = 0;
    send(launch->channel, "", 1, MSG_NOSIGNAL);
    if (read(launch->channel, &errnum, sizeof errnum) != sizeof errnum) {
        fd_close(&launch->channel);
        return NULL;
    }
    launch_cancel(launch);
    if (errnum == ENOENT)
        return error_from_errno(errnum,
                                "cannot run %s: the interpreter or loader that it names is "
                                "missing; check its #! line, or `readelf -l`",
                                path);
    return cannot_run(path, errnum);
}
