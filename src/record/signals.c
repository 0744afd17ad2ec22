#include "record/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>

struct error *signals_open(int *fd)
{
    static const int numbers[] = {SIGCHLD, SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGTSTP, SIGTTIN, SIGTTOU};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    struct sigaction on_hangup;
    sigaction(SIGHUP, NULL, &on_hangup);
    if (on_hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(&set, SIGHUP);
    /* With SIGCHLD ignored, the kernel would throw the program's exit status away. */
    signal(SIGCHLD, SIG_DFL);
    *fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (*fd < 0)
        return error_from_errno(errno, "cannot watch signals: %m");
    /* A write that would raise one of the first two fails instead. The ptrace sampler takes the
     * last. */
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigaddset(&set, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return NULL;
}

bool signals_next(int fd, struct signal_event *event)
{
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return false;
    event->number = (int)info.ssi_signo;
    event->sender = (pid_t)info.ssi_pid;
    switch (event->number) {
    case SIGCHLD:
        event->kind = SIGNAL_CHILD;
        break;
    case SIGINT:
    case SIGQUIT:
        event->kind = info.ssi_code == SI_KERNEL ? SIGNAL_INTERRUPT : SIGNAL_END;
        break;
    case SIGTERM:
    case SIGHUP:
        event->kind = SIGNAL_END;
        break;
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
        event->kind = SIGNAL_SUSPEND;
        break;
    default:
        event->kind = SIGNAL_FORWARD;
    }
    return true;
}

void signals_suspend(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

void signals_release(void)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    while (sigtimedwait(&ending, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_UNBLOCK, &ending, NULL);
}
