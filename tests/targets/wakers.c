/* Waits again and again for one thing. Usage: wakers lock|queue|pipe|socket|timer|disk|input */
#include "target.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/wait.h>

enum {
    ROUNDS = 12
};

/* It keeps no owner. */
static atomic_int is_held;

NOINLINE void release(void)
{
    is_held = 0;
    CHECK(syscall(SYS_futex, &is_held, FUTEX_WAKE_PRIVATE, 1) >= 0);
}

#define HOLDER(name, ms)                                                                           \
    NOINLINE void *name(void *unused)                                                              \
    {                                                                                              \
        sleep_ms(ms);                                                                              \
        release();                                                                                 \
        KEEP_FRAME();                                                                              \
        return unused;                                                                             \
    }

HOLDER(hold_long, 30)
HOLDER(hold_briefly, 10)

NOINLINE double take_from(void *(*holder)(void *))
{
    is_held = 1;
    pthread_t thread = start_thread_on(holder, NULL);
    double start = wall_ms() - queued_ms();
    while (is_held)
        syscall(SYS_futex, &is_held, FUTEX_WAIT_PRIVATE, 1, NULL);
    double waited = wall_ms() - queued_ms() - start;
    pthread_join(thread, NULL);
    return waited;
}

static void contend(void)
{
    double for_long = 0;
    double for_brief = 0;
    for (int i = 0; i < ROUNDS; i++) {
        for_long += take_from(hold_long);
        for_brief += take_from(hold_briefly);
    }
    tell("hold_long", for_long);
    tell("hold_briefly", for_brief);
}

NOINLINE void *queue_up(void *unused)
{
    for (int expected = 0; !atomic_compare_exchange_strong(&is_held, &expected, 1); expected = 0)
        syscall(SYS_futex, &is_held, FUTEX_WAIT_PRIVATE, 1, NULL);
    release();
    KEEP_FRAME();
    return unused;
}

/* The holder wakes only one of them, which then wakes the next. */
static void keep_three_waiting(void)
{
    pthread_t threads[3];
    is_held = 1;
    for (int i = 0; i < 3; i++)
        threads[i] = start_thread_on(queue_up, NULL);
    sleep_ms(100);
    hold_long(NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

NOINLINE void produce(int fd)
{
    for (int i = 0; i < ROUNDS; i++) {
        sleep_ms(30);
        CHECK(write(fd, "", 1) == 1);
    }
}

NOINLINE void consume(int fd)
{
    for (char byte; read(fd, &byte, 1) == 1;)
        continue;
}

static void read_from_child(const int ends[2])
{
    if (fork() == 0) {
        produce(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    consume(ends[0]);
    CHECK(wait(NULL) > 0);
}

static void connect_on_loopback(int ends[2])
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, any, size) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, any, &size) == 0 && connect(ends[1], any, size) == 0);
    ends[0] = accept(listener, NULL, NULL);
}

NOINLINE void write_through(void)
{
    static _Alignas(4096) char block[4 << 20];
    int fd = open("block", O_WRONLY | O_CREAT | O_DIRECT | O_DSYNC, 0600);
    CHECK(fd >= 0);
    double until = wall_ms() + 400;
    for (int i = 0; i < 4 * ROUNDS || wall_ms() < until; i++)
        CHECK(pwrite(fd, block, sizeof block, 0) == sizeof block);
}

/* An interrupt then finds this thread on the CPU. */
static void *stand_by(void *unused)
{
    spin(10000);
    return unused;
}

int main(int argc, char **argv)
{
    int ends[2];
    tell("pid", getpid());
    if (mode_is(argc, argv, "lock")) {
        contend();
    } else if (mode_is(argc, argv, "queue")) {
        for (int i = 0; i < ROUNDS; i++)
            keep_three_waiting();
    } else if (mode_is(argc, argv, "pipe")) {
        CHECK(pipe(ends) == 0);
        read_from_child(ends);
    } else if (mode_is(argc, argv, "socket")) {
        connect_on_loopback(ends);
        read_from_child(ends);
    } else if (mode_is(argc, argv, "timer")) {
        start_thread_on(stand_by, NULL);
        for (int i = 0; i < 3 * ROUNDS; i++)
            sleep_ms(15);
    } else if (mode_is(argc, argv, "disk")) {
        write_through();
    } else {
        consume(STDIN_FILENO);
    }
    return 0;
}
