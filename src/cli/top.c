/* A child makes an ordinary recording, to a file with no name, and the screen follows that. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/text.h"
#include "cli/recording.h"
#include "live/top.h"
#include "record/output.h"

static const char usage[] =
    "Usage: sprof top [OPTIONS] PROGRAM [ARG...]\n"
    "       sprof top [OPTIONS] -p PID|NAME,...\n"
    "       sprof top [OPTIONS] --cgroup PATH, sprof top [OPTIONS] --all\n"
    "Shows the hottest functions and lines as they run. It takes a recording's options.\n";

enum {
    STATE_FD = 3, /* in the child; a pipe of struct recorder_state */
    STEP_US = 10000,
    GRACE_STEPS = 300,
};

/* The first that the child sends says that the recording has begun. */
struct recorder_state {
    char paused_for[64];
};

struct session {
    const struct options *options;
    char *output; /* the user's -o */
    pid_t recorder;
    int results_fd, log_fd, state_fd;
    struct recorder_state state;
};

static void tell_paused(const char *reason)
{
    struct recorder_state state = {0};
    snprintf(state.paused_for, sizeof state.paused_for, "%s", reason ? reason : "");
    (void)!write(STATE_FD, &state, sizeof state);
}

static void tell_started(const struct error *error)
{
    if (error)
        close(STATE_FD);
    else
        tell_paused(NULL);
}

/* The screen is top's, so what the program prints is kept until the end. */
static _Noreturn void record(const struct session *session, int state_fd)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(session->log_fd, STDOUT_FILENO);
    dup2(session->log_fd, STDERR_FILENO);
    dup2(state_fd, STATE_FD);
    fcntl(STATE_FD, F_SETFD, FD_CLOEXEC);
    fcntl(STATE_FD, F_SETFL, O_NONBLOCK);
    _exit(recording_run(session->options, (struct recording_listener){tell_started, tell_paused}));
}

static struct error *start(struct session *session, struct options *options)
{
    AUTO_FREE char *folder =
        easprintf("%s/sprof-top-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    int ends[2];
    session->log_fd = memfd_create("output", MFD_CLOEXEC);
    if (session->log_fd < 0 || !mkdtemp(folder) || pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno(errno, "cannot make %s: %m; set TMPDIR", folder);
    fcntl(session->log_fd, F_SETFL, O_APPEND);
    session->output = options->output;
    options->output = easprintf("%s/top.spr", folder);
    options->silent = true;
    options->trace = false;
    session->recorder = fork();
    if (session->recorder == 0)
        record(session, ends[1]);
    close(ends[1]);
    if (read(ends[0], &session->state, sizeof session->state) > 0)
        session->results_fd = open(options->output, O_RDONLY | O_CLOEXEC);
    session->state_fd = ends[0];
    fcntl(session->state_fd, F_SETFL, O_NONBLOCK);
    unlink(options->output);
    rmdir(folder);
    return session->recorder < 0 ? error_from_errno(errno, "cannot start the recording: %m") : NULL;
}

static const char *name_of_files(const struct options *options, const struct profile *profile)
{
    if (options->all || options->cgroup)
        return options->all ? "all" : "cgroup";
    return profile->processes.count > 1 ? profile_text(profile, profile->processes.items[1].name)
                                        : "top";
}

static struct error *save_to(struct output *output, const struct session *session,
                             struct live *live)
{
    const char *name = name_of_files(session->options, &live->profile);
    TRY(output_init(output, &(struct output_request){.path = session->output, .name = name}));
    int errnum = live_save(live, output->spr_fd);
    return errnum ? error_from_errno(errnum, "cannot write %s: %m", output->spr_path)
                  : output_commit(output);
}

static char *save(void *context, struct live *live)
{
    CLEANUP(output_deinit) struct output output;
    AUTO_ERROR struct error *error = save_to(&output, context, live);
    return error ? estrdup(error->message) : easprintf("saved %s", output.spr_path);
}

static const char *paused_for(void *context)
{
    struct session *session = context;
    while (read(session->state_fd, &session->state, sizeof session->state) > 0)
        continue;
    return *session->state.paused_for ? session->state.paused_for : NULL;
}

/* It is not reaped, so its process group can still be signalled. */
static bool has_exited(pid_t child)
{
    siginfo_t end = {0};
    return waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid;
}

static bool recorder_is_gone(void *context)
{
    const struct session *session = context;
    return has_exited(session->recorder);
}

/* The recorder passes SIGTERM on to a launched program, which is in its process group. */
static void stop_recorder(pid_t recorder, bool launched)
{
    kill(recorder, SIGTERM);
    for (int step = 0; launched && !has_exited(recorder) && step < GRACE_STEPS; step++)
        usleep(STEP_US);
    if (launched)
        kill(-recorder, has_exited(recorder) ? SIGTERM : SIGKILL);
    waitpid(recorder, NULL, 0);
}

static void finish(const struct session *session)
{
    if (session->recorder > 0)
        stop_recorder(session->recorder, !options_attach(session->options));
    char bytes[1 << 16];
    for (off_t at = 0;;) {
        ssize_t size = pread(session->log_fd, bytes, sizeof bytes, at);
        if (size <= 0)
            return;
        fwrite(bytes, 1, (size_t)size, stdout);
        at += size;
    }
}

int command_top(char *const *arguments)
{
    CLEANUP(options_deinit) struct options options;
    options_init(&options);
    struct error *error = recording_gather_options(&options, arguments);
    if (!error && (options.api || options.every_ns || options.save_project || options.on_save ||
                   options.open || options.monitor_port != NO_PORT))
        error = error_create("top saves when you press s; leave out --api, --every, --on-save, "
                             "--open, --monitor and --save-project");
    if (error)
        return fail(error, EXIT_MISUSE);
    if (!options.program && !options_attach(&options))
        return print_help(usage, FOR_RECORD);
    struct session session = {.options = &options, .results_fd = -1, .log_fd = -1, .state_fd = -1};
    error = top_check_terminal();
    if (!error)
        error = start(&session, &options);
    if (session.results_fd >= 0) {
        CLEANUP(live_deinit) struct live live = {.filter = options.filter};
        live_open(&live, session.results_fd);
        top_run(&live, &(struct top_host){.save = save,
                                          .paused_for = paused_for,
                                          .recorder_is_gone = recorder_is_gone,
                                          .context = &session});
    }
    finish(&session);
    free(session.output);
    return error ? fail(error, EXIT_FAILURE) : session.results_fd < 0;
}
