/* Waits again and again until a handled signal ends the call. No EINTR may be lost, and none
 * may come with no signal. Usage: handled [altstack] */
#include "target.h"

#include <signal.h>
#include <sys/epoll.h>

static volatile sig_atomic_t has_signal;

static void handle(int number)
{
    has_signal = number;
}

int main(int argc, char **argv)
{
    static char room[1 << 17];
    if (mode_is(argc, argv, "altstack"))
        CHECK(sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL) == 0);
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK},
                    NULL) == 0);
    sigset_t blocked;
    sigset_t open;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGALRM);
    CHECK(sigprocmask(SIG_BLOCK, &blocked, &open) == 0);
    int epoll = epoll_create1(0);
    struct epoll_event event;
    for (int round = 0; round < 3000; round++) {
        has_signal = 0;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20 + round % 200}, NULL);
        CHECK(epoll_pwait(epoll, &event, 1, 20000 + round, &open) < 0 && errno == EINTR);
        CHECK(has_signal);
    }
    return 0;
}
