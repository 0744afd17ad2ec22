#include "base/text.h"
#include "cli/cli.h"
#include "project/values.h"
#include "target/procfs.h"
#include "wire/command.h"

static const char usage[] =
    "Usage: sprof ctl PID COMMAND\n"
    "Controls a recording. PID is the program's or sprof's.\n\n"
    "  on, off                  resume or pause sampling\n"
    "  thread TID               sample this one thread; 0 is the main one\n"
    "  affinity CPUS            move the program to these CPUs\n"
    "  profiler-affinity CPUS   move sprof to these CPUs\n"
    "  save                     bring the results file up to date, and print its path\n"
    "  status                   print the state of the recording\n";

enum {
    REPLY_TIMEOUT_MS = 5000,
    SAVE_TIMEOUT_MS = 600000, /* it waits for debug information */
};

/* Leaves the command as a message in `text`. */
static struct error *parse(char *const *arguments, pid_t *pid, char *text, struct command *command)
{
    uint64_t number;
    if (!arguments[0] || !arguments[1])
        return error_create("ctl needs a PID and a command; `sprof ctl --help` lists them");
    TRY(error_wrap(value_number(arguments[0], 1, INT32_MAX, &number), "PID"));
    *pid = (pid_t)number;
    int kind;
    TRY(value_choice(arguments[1], CTL_WORDS, &kind));
    const struct command_form *form = &command_forms[COMMAND_ON + kind];
    snprintf(text, SPROF_MAX_TEXT_, "SAMPLING %s %s", form->word, arguments[2] ? arguments[2] : "");
    command_parse(command, text, strlen(text));
    if (command->kind == COMMAND_MARKER || (arguments[2] && arguments[3]))
        return error_create("write it as: sprof ctl PID %s %s", form->word,
                            form->argument ? form->argument : "");
    return NULL;
}

/* Root may command anyone's recording, so it takes any listener that runs as the process does. */
static int connect_to(pid_t pid, const struct task_status *status)
{
    int fd = sprof_connect_(pid);
    if (fd >= 0 || geteuid() != 0 || seteuid(status->uid) != 0)
        return fd;
    fd = sprof_connect_(pid);
    if (seteuid(0) != 0)
        abort();
    return fd;
}

static struct error *find_recording(pid_t pid, int *fd)
{
    struct task_status status;
    if (!procfs_status(pid, &status))
        return error_create("there is no process %d; give the PID of sprof, or of the program",
                            pid);
    *fd = connect_to(status.pid, &status);
    if (*fd >= 0)
        return NULL;
    if (status.uid != geteuid() && geteuid() != 0)
        return error_create("process %d belongs to user %u; only that user and root may control it",
                            pid, status.uid);
    return error_create("no recording is of process %d; give the PID of sprof, or of the program "
                        "that it launched or attached to",
                        pid);
}

static struct error *exchange(pid_t pid, const char *text, enum command_kind kind)
{
    AUTO_CLOSE int fd = -1;
    TRY(find_recording(pid, &fd));
    char reply[8192] = "";
    if (sprof_send_(fd, text, strlen(text), SPROF_WANTS_REPLY_) &&
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1,
             kind == COMMAND_SAVE ? SAVE_TIMEOUT_MS : REPLY_TIMEOUT_MS) == 0)
        return error_create("sprof does not answer; it may be stopped, as by Ctrl-Z");
    if (recv(fd, reply, sizeof reply - 1, 0) <= 0)
        return error_create(
            "the recording of %d hung up: it has ended, or it belongs to another user", pid);
    if (reply[0] != REPLY_DONE)
        return error_create("%s", reply + 1);
    for (char *rest = reply + 1, *line; (line = strsep(&rest, "\n")) && *line;) {
        AUTO_FREE char *printable = text_printable(line);
        puts(printable);
    }
    return NULL;
}

int command_ctl(char *const *arguments)
{
    if (asks_for_help(arguments))
        return print_help(usage, 0);
    pid_t pid = 0;
    char text[SPROF_MAX_TEXT_] = "";
    struct command command = {0};
    struct error *error = parse(arguments, &pid, text, &command);
    if (error)
        return fail(error, EXIT_MISUSE);
    error = exchange(pid, text, command.kind);
    return error ? fail(error, EXIT_FAILURE) : 0;
}
