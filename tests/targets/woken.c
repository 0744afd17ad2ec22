/* Waits in recv with a timeout, while its peer keeps waking it without data. If each sample started
 * the timeout again, the call would never return. */
#include "target.h"

#include <sys/socket.h>

static int ends[2];

static void *pester(void *unused)
{
    for (char byte = 0; send(ends[0], &byte, 1, 0) == 1 && recv(ends[1], &byte, 1, 0) == 1;)
        usleep(200);
    return unused;
}

int main(void)
{
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 400000},
               sizeof(struct timeval));
    start_thread_on(pester, NULL);
    char byte;
    double queued = queued_ms();
    double start = wall_ms();
    CHECK(recv(ends[0], &byte, 1, 0) < 0 && errno == EAGAIN);
    tell("waited", wall_ms() - start);
    tell("queued", queued_ms() - queued);
    return 0;
}
