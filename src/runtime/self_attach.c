#include "runtime/self_attach.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/glibc.h"
#include "base/numbers.h"
#include "base/text.h"
#include "runtime/client.h"
#include "runtime/quiet.h"
#include "runtime/sinks.h"

enum {
    GREETING_TIMEOUT_MS = 10000,
    ATTACH_TIMEOUT_MS = 30000,
    SPAWNER_STACK_SIZE = 256 << 10,
};

static atomic_bool attaching;
static _Atomic pid_t started_pid; /* of the sprof that was last started, if that attached */
static char failure[1024];

/* glibc's other name for clone. Sanitizers take the usual one for a fork. */
int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

static PRINTF_LIKE(2, 3) int failed(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure, sizeof failure, format, arguments);
    va_end(arguments);
    return status;
}

struct spawning {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    char **words;
    int channel, errnum;
};

static int spawn_and_exit(void *argument)
{
    struct spawning *spawning = argument;
    /* This process has a copy of the application's descriptors. Raw calls keep the change from a
     * sanitizer, which would take it for the application's. */
    if (spawning->channel != SELF_FD)
        syscall(SYS_dup3, spawning->channel, SELF_FD, 0);
    syscall(SYS_fcntl, SELF_FD, F_SETFD, 0);
    close_descriptors_from(SELF_FD + 1);
    spawning->errnum = posix_spawn(NULL, *spawning->words, &spawning->actions,
                                   &spawning->attributes, spawning->words, environ);
    return 0;
}

/* sprof is the child of a process that exits at once. That one has no exit signal, so the
 * application gets no SIGCHLD, and its own wait cannot see it. Gives 0 or an errno. */
static int spawn_orphan(char **words, int channel)
{
    struct spawning spawning = {.words = words, .channel = channel};
    sigset_t signals;
    posix_spawnattr_init(&spawning.attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&spawning.attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&spawning.attributes, &signals);
    posix_spawnattr_setflags(&spawning.attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&spawning.actions);
    for (int fd = 0; fd < SELF_FD; fd++)
        posix_spawn_file_actions_addopen(&spawning.actions, fd, "/dev/null", O_RDWR, 0);
    AUTO_FREE char *stack = malloc(SPAWNER_STACK_SIZE);
    QUIETLY();
    pid_t pid = stack ? __clone(spawn_and_exit, stack + SPAWNER_STACK_SIZE, CLONE_VM | CLONE_VFORK,
                                &spawning)
                      : -1;
    if (pid < 0)
        spawning.errnum = errno;
    else
        waitpid(pid, NULL, (int)__WCLONE);
    posix_spawn_file_actions_destroy(&spawning.actions);
    posix_spawnattr_destroy(&spawning.attributes);
    return spawning.errnum;
}

static bool receive_text(int channel, char *text, size_t room, int timeout_ms)
{
    uint64_t deadline_ns = clock_now_ns() + (uint64_t)timeout_ms * MILLISECOND;
    struct pollfd readable = {.fd = channel, .events = POLLIN};
    int ready;
    do {
        ready =
            poll(&readable, 1, (int)(saturating_sub(deadline_ns, clock_now_ns()) / MILLISECOND));
    } while (ready < 0 && errno == EINTR);
    ssize_t size = recv(channel, text, room - 1, MSG_DONTWAIT);
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

static int shake_hands(int channel, const char *path)
{
    char text[sizeof failure];
    if (!receive_text(channel, text, sizeof text, GREETING_TIMEOUT_MS) ||
        !text_starts_with(text, SELF_GREETING))
        return failed(SPROF_E_NOT_FOUND,
                      "%s did not answer as the profiler sprof does: it is another program, such "
                      "as glibc's sprof, or lacks a library",
                      path);
    pid_t pid = (pid_t)strtol(text + strlen(SELF_GREETING), NULL, 10);
    prctl(PR_SET_PTRACER, pid); /* it fails where there is no Yama, and none is needed */
    send(channel, "", 1, MSG_NOSIGNAL);
    if (!receive_text(channel, text, sizeof text, ATTACH_TIMEOUT_MS) || *text != '+')
        return failed(SPROF_E_ATTACH, "%s", *text ? text + 1 : "sprof ended, or did not answer");
    started_pid = profiler_pid = pid;
    __atomic_store_n(&sprof_gate_, GATE_UNKNOWN, __ATOMIC_SEQ_CST);
    *failure = '\0';
    return SPROF_OK;
}

static int try_profiler(const char *path, const struct sprof_self_config *config)
{
    char pid[16];
    char rate[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    snprintf(rate, sizeof rate, "%u", config->rate_hz ? config->rate_hz : 1000);
    const char *words[] = {path,
                           SELF_OPTION,
                           pid,
                           rate,
                           config->folder && *config->folder ? config->folder : ".",
                           config->on_save ? config->on_save : "",
                           NULL};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return failed(SPROF_E_RESOURCES, "cannot make a socket: %m");
    AUTO_CLOSE int ours = ends[0];
    int errnum = spawn_orphan((char **)words, ends[1]);
    close(ends[1]);
    return errnum ? failed(SPROF_E_NOT_FOUND, "cannot run %s: %s", path, strerror(errnum))
                  : shake_hands(ours, path);
}

/* `relative` counts from the folder of `file`. */
static int try_beside(const char *file, const char *relative,
                      const struct sprof_self_config *config)
{
    char path[2 * PATH_MAX];
    AUTO_FREE char *real = file ? realpath(file, NULL) : NULL;
    if (!real)
        return SPROF_E_NOT_FOUND;
    snprintf(path, sizeof path, "%.*s%s", (int)(path_name(real) - real), real, relative);
    struct stat status;
    bool is_there = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    /* An application that is itself called sprof must not start itself. */
    return is_there && !text_equal(path, real) ? try_profiler(path, config) : SPROF_E_NOT_FOUND;
}

static int find_and_attach(const struct sprof_self_config *config)
{
    char path[2 * PATH_MAX];
    struct stat status;
    if (config->profiler) {
        bool is_folder = stat(config->profiler, &status) == 0 && S_ISDIR(status.st_mode);
        snprintf(path, sizeof path, "%s%s", config->profiler, is_folder ? "/sprof" : "");
        return try_profiler(path, config);
    }
    Dl_info library = {0};
    dladdr(failure, &library);
    bool is_shared = library.dli_fname && strstr(library.dli_fname, ".so");
    const char *library_path = is_shared ? library.dli_fname : NULL;
    const struct {
        const char *file, *relative;
    } places[] = {{"/proc/self/exe", "sprof"},
                  {library_path, "sprof"},
                  {library_path, SPROF_LIB_TO_BIN "/sprof"}};
    int result = failed(SPROF_E_NOT_FOUND,
                        "there is no sprof beside the program, beside libsprof or in " SPROF_BINDIR
                        "; ship one, or name it in the configuration");
    for (size_t i = 0; result == SPROF_E_NOT_FOUND && i < COUNT_OF(places); i++)
        result = try_beside(places[i].file, places[i].relative, config);
    if (result == SPROF_E_NOT_FOUND && access(SPROF_BINDIR "/sprof", F_OK) == 0)
        result = try_profiler(SPROF_BINDIR "/sprof", config);
    return result;
}

int sprof_self_attach(const struct sprof_self_config *config)
{
    KEEP_ERRNO();
    if (atomic_exchange(&attaching, true))
        return SPROF_E_ORDER;
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    int status = client_ask(REQUEST_HELLO, ASK_TIMEOUT_NS, NULL) == SPROF_OK
                     ? failed(SPROF_E_ORDER, "sprof (pid %d) is already profiling this process",
                              profiler_pid)
                     : find_and_attach(config ? config : &(struct sprof_self_config){0});
    attaching = false;
    pthread_setcancelstate(cancellation, NULL);
    return status;
}

static bool started_is_in_control(void)
{
    return started_pid && sprof_is_active() && profiler_pid == started_pid;
}

enum sprof_self sprof_self_state(void)
{
    if (started_is_in_control())
        return SPROF_SELF_ACTIVE;
    return started_pid || attaching ? SPROF_SELF_INACTIVE : SPROF_SELF_NONE;
}

const char *sprof_self_error(void)
{
    return failure;
}

void self_detach(void)
{
    if (started_is_in_control())
        sprof_detach();
}

void self_forget_after_fork(void)
{
    started_pid = 0;
    attaching = false;
}
