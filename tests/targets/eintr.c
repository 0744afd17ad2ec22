/* Waits with timeouts between bursts of work, while ignored signals arrive. None may fail with
 * EINTR or end early, and long ones must not be stretched. Usage: eintr [ROUNDS] */
#include "target.h"

#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* What is needed of io_uring, which kernel headers before 5.11 do not have in full. */
enum {
    URING_SETUP = 425,
    URING_ENTER = 426,
    URING_PARAMS_BYTES = 120,
    URING_GETEVENTS = 1 << 0,
    URING_EXT_ARG = 1 << 3,
};

struct uring_getevents_arg {
    uint64_t sigmask;
    uint32_t sigmask_size, padding;
    uint64_t timeout;
};

static int epoll_fd, sockets[2], semaphore, ring;

static void wait_in(int kind, long ms)
{
    struct timespec timeout = {0, ms * 1000000};
    struct epoll_event event;
    struct uring_getevents_arg extra = {.timeout = (uintptr_t)&timeout};
    sigset_t none;
    sigemptyset(&none);
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, ms * 1000},
               sizeof(struct timeval));
    if (kind == 0)
        CHECK(epoll_wait(epoll_fd, &event, 1, (int)ms) == 0);
    else if (kind == 1)
        CHECK(sigtimedwait(&none, NULL, &timeout) < 0 && errno == EAGAIN);
    else if (kind == 2)
        CHECK(semtimedop(semaphore, &(struct sembuf){0, -1, 0}, 1, &timeout) < 0 &&
              errno == EAGAIN);
    else if (kind == 3)
        CHECK(recv(sockets[0], &event, 1, 0) < 0 && errno == EAGAIN);
    else if (ring >= 0)
        CHECK(syscall(URING_ENTER, ring, 0, 1, URING_GETEVENTS | URING_EXT_ARG, &extra,
                      sizeof extra) < 0 &&
              errno == ETIME);
}

int main(int argc, char **argv)
{
    epoll_fd = epoll_create1(0);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    semaphore = semget(IPC_PRIVATE, 1, 0600);
    ring = (int)syscall(URING_SETUP, 4, (uint64_t[URING_PARAMS_BYTES / 8]){0});
    pid_t parent = getpid();
    pid_t pest = fork();
    while (pest == 0 && kill(parent, SIGCHLD) == 0 && getppid() == parent)
        usleep(700);
    if (pest == 0)
        _exit(0);
    for (int round = 0; round < number_argument(argc, argv, 1, 500); round++) {
        spin(0.3);
        wait_in(round % 5, 1);
    }
    double queued = queued_ms();
    double start = wall_ms();
    wait_in(0, 300);
    tell("waited", wall_ms() - start);
    tell("queued", queued_ms() - queued);
    kill(pest, SIGKILL);
    waitpid(pest, NULL, 0);
    semctl(semaphore, 0, IPC_RMID);
    return 0;
}
