/* Events through libc's less usual doors. Build it with _FORTIFY_SOURCE. */
#include "target.h"

#include <sys/socket.h>
#include <threads.h>

static mtx_t mutex;

static struct timespec soon(void)
{
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return time;
}

static int contend(void *unused)
{
    (void)unused;
    struct timespec until = soon();
    return mtx_timedlock(&mutex, &until);
}

int main(int argc, char **argv)
{
    (void)argv;
    char bytes[4096] = "";
    FILE *pipe = popen("exec env -i /bin/sh -c 'printf %07000d 0'", "r");
    while (fread(bytes, 1, sizeof bytes, pipe))
        continue;
    CHECK(pclose(pipe) == 0);

    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    struct mmsghdr message = {{.msg_iov = &(struct iovec){bytes, 300}, .msg_iovlen = 1}};
    struct mmsghdr messages[] = {message, message, message};
    CHECK(sendmmsg(ends[0], messages, 3, 0) == 3);
    CHECK(recvmmsg(ends[1], messages, 2, 0, NULL) == 2);
    CHECK(recvfrom(ends[1], bytes, 1000 + (size_t)argc, 0, NULL, NULL) == 300);

    cnd_t condition;
    CHECK(mtx_init(&mutex, mtx_timed) == thrd_success && cnd_init(&condition) == thrd_success);
    mtx_lock(&mutex);
    struct timespec until = soon();
    CHECK(cnd_timedwait(&condition, &mutex, &until) == thrd_timedout);
    thrd_t thread;
    int result;
    CHECK(thrd_create(&thread, contend, NULL) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == thrd_timedout);
    return 0;
}
