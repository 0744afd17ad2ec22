/* Makes one kind of large call again and again, with some computing in between, and counts the
 * results that are short. Usage: transfers KIND [CALLS [MICROSECONDS_BETWEEN [CALL_SITES]]] */
#include "target.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
    SIZE = 1 << 19,
    PIECE = 1 << 14,
    MESSAGES = 64,
};

static char buffer[SIZE];
static struct iovec halves[] = {{buffer, SIZE / 2}, {buffer + SIZE / 2, SIZE / 2}};
static int fd, file;

static int make_file(size_t size)
{
    int made = fileno(tmpfile());
    CHECK(write(made, buffer, size) == (ssize_t)size);
    return made;
}

/* Leaves ends[1] in `fd`, and the other to a child that sends or receives small pieces. */
static void start_peer(const int *ends, int sends)
{
    fd = ends[1];
    if (fork() == 0) {
        close(fd);
        while ((sends ? send(ends[0], buffer, SIZE / MESSAGES, MSG_NOSIGNAL)
                      : read(ends[0], buffer, PIECE)) > 0)
            continue;
        _exit(0);
    }
    close(ends[0]);
}

static void start_socket(int type, int sends)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, type, 0, ends) == 0);
    start_peer(ends, sends);
}

static void open_zero(void)
{
    fd = open("/dev/zero", O_RDONLY);
}

static void open_random(void)
{
    fd = open("/dev/urandom", O_RDONLY);
}

static void open_pipe(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    start_peer(ends, 0);
}

static void open_terminal(void)
{
    int ends[2] = {posix_openpt(O_RDWR | O_NOCTTY)};
    CHECK(ends[0] >= 0 && unlockpt(ends[0]) == 0);
    char name[64];
    CHECK(ptsname_r(ends[0], name, sizeof name) == 0);
    ends[1] = open(name, O_RDWR | O_NOCTTY);
    start_peer(ends, 0);
}

static void open_sink(void)
{
    start_socket(SOCK_STREAM, 0);
}

static void open_source(void)
{
    start_socket(SOCK_STREAM, 1);
}

static void open_packets(void)
{
    start_socket(SOCK_SEQPACKET, 1);
}

static void open_file(void)
{
    fd = make_file(0);
}

static void open_impatient(void)
{
    open_sink();
    fcntl(fd, F_SETFL, O_NONBLOCK);
}

/* Each of these gives whether its result was whole. */
#define CALL(name, is_whole)                                                                       \
    static int call_##name(void)                                                                   \
    {                                                                                              \
        return is_whole;                                                                           \
    }

static struct msghdr message = {.msg_iov = halves, .msg_iovlen = 2};

static struct mmsghdr *messages(void)
{
    static struct iovec piece = {buffer, SIZE / MESSAGES};
    static struct mmsghdr all[MESSAGES];
    for (int i = 0; i < MESSAGES; i++)
        all[i].msg_hdr = (struct msghdr){.msg_iov = &piece, .msg_iovlen = 1};
    return all;
}

CALL(read_less, read(fd, buffer, SIZE / 4) == SIZE / 4)
CALL(read, read(fd, buffer, SIZE) == SIZE)
CALL(preadv2, preadv2(fd, halves, 2, -1, 0) == SIZE)
CALL(getrandom, getrandom(buffer, SIZE / 4, 0) == SIZE / 4)
CALL(write, write(fd, buffer, SIZE) == SIZE)
CALL(write_less, write(fd, buffer, SIZE / 8) == SIZE / 8)
CALL(writev, writev(fd, halves, 2) == SIZE)
CALL(sendmsg, sendmsg(fd, &message, 0) == SIZE)
CALL(sendmmsg, sendmmsg(fd, messages(), MESSAGES, 0) == MESSAGES)
CALL(recv, recv(fd, buffer, SIZE, MSG_WAITALL) == SIZE)
CALL(recvmmsg, recvmmsg(fd, messages(), MESSAGES, 0, NULL) == MESSAGES)
CALL(sendfile, sendfile(fd, file, &(off_t){0}, SIZE) == SIZE)
CALL(copy, copy_file_range(file, &(off_t){0}, fd, &(off_t){0}, SIZE, 0) == SIZE)
CALL(copy_past_end, copy_file_range(file, &(off_t){SIZE - 99}, fd, &(off_t){0}, SIZE, 0) == SIZE)

static const struct kind {
    const char *name;
    void (*open)(void);
    int (*call)(void);
} kinds[] = {
    {"zero", open_zero, call_read},
    {"urandom", open_random, call_read_less},
    {"preadv2", open_zero, call_preadv2},
    {"getrandom", open_zero, call_getrandom},
    {"write", open_pipe, call_write},
    {"terminal", open_terminal, call_write_less},
    {"writev", open_pipe, call_writev},
    {"sendmsg", open_sink, call_sendmsg},
    {"sendmmsg", open_sink, call_sendmmsg},
    {"recvfrom", open_source, call_recv},
    {"recvmmsg", open_packets, call_recvmmsg},
    {"sendfile", open_sink, call_sendfile},
    {"copy_file_range", open_file, call_copy},
    /* These are short of their own accord. */
    {"impatient", open_impatient, call_write},
    {"past_end", open_file, call_copy_past_end},
};

NOINLINE int transfer(const struct kind *kind, int depth)
{
    int is_whole = depth ? transfer(kind, depth - 1) : kind->call();
    KEEP_FRAME();
    return is_whole;
}

NOINLINE void compute(double ms)
{
    for (double start = wall_ms(); wall_ms() - start < ms;)
        for (int i = 0; i < 1000; i++)
            KEEP_FRAME();
}

int main(int argc, char **argv)
{
    const struct kind *kind = kinds;
    while (!mode_is(argc, argv, kind->name))
        CHECK(++kind < kinds + sizeof kinds / sizeof *kinds);
    file = make_file(SIZE);
    kind->open();
    int short_count = 0;
    double transfer_ms = 0;
    double start = cpu_ms();
    for (int left = (int)number_argument(argc, argv, 2, 500); left > 0; left--) {
        double before = cpu_ms();
        short_count += !transfer(kind, left % (int)number_argument(argc, argv, 4, 1));
        transfer_ms += cpu_ms() - before;
        compute(number_argument(argc, argv, 3, 300) / 1e3);
    }
    tell("short", short_count);
    tell("transfer", transfer_ms);
    tell("compute", cpu_ms() - start - transfer_ms);
    close(fd);
    wait(NULL);
    return 0;
}
