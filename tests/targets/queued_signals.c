/* Sends 100,000 queued real-time signals to a busy process. All must arrive, in order. */
#include "target.h"

#include <signal.h>
#include <sys/wait.h>

enum {
    COUNT = 100000
};
static volatile sig_atomic_t received;

static void count(int number, siginfo_t *info, void *context)
{
    if (number != SIGRTMIN || !context || info->si_code != SI_QUEUE ||
        info->si_value.sival_int != received++)
        _exit(1);
}

int main(void)
{
    sigaction(SIGRTMIN,
              &(struct sigaction){.sa_sigaction = count, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    pid_t receiver = getpid();
    pid_t sender = fork();
    for (int i = 0; sender == 0 && i < COUNT; i++)
        while (sigqueue(receiver, SIGRTMIN, (union sigval){.sival_int = i}) != 0)
            CHECK(errno == EAGAIN);
    if (sender == 0)
        _exit(0);
    while (waitpid(sender, NULL, WNOHANG) == 0)
        continue;
    CHECK(received == COUNT);
    return 0;
}
