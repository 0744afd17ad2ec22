#include "preload/io.h"

#include <sys/uio.h>

enum {
    PATH_ROOM = 1024
};

struct transfer {
    enum sprof_category category;
    int fd;
    const char *name;
    uint64_t size, start_ns, duration_ns;
    const void *caller;
};

static void send_transfer(void *argument)
{
    const struct transfer *transfer = argument;
    /* snprintf is not safe in a signal handler. */
    char link[32] = "/proc/thread-self/fd/";
    char *at = link + strlen(link);
    for (int place = 1000000000; place; place /= 10)
        if (transfer->fd >= place || place == 1)
            *at++ = (char)('0' + transfer->fd / place % 10);
    char path[PATH_ROOM];
    ssize_t length = transfer->fd < 0 ? 0 : readlink(link, path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
    emit_span(transfer->category, transfer->name, path, transfer->size, transfer->start_ns,
              transfer->duration_ns, transfer->caller);
}

__attribute__((noinline)) void io_report(enum sprof_category category, const char *name, int fd,
                                         ssize_t size, uint64_t start_ns, const void *caller)
{
    send_aside(send_transfer, &(struct transfer){.category = category,
                                                 .fd = fd,
                                                 .name = name,
                                                 .size = size > 0 ? (uint64_t)size : 0,
                                                 .start_ns = start_ns,
                                                 .duration_ns = clock_now_ns() - start_ns,
                                                 .caller = caller});
}

#define UNWRAPPED(...) __VA_ARGS__
#define TRANSFER(category, shown, name, parameters, arguments)                                     \
    STAND_IN(ssize_t, name, int fd, UNWRAPPED parameters)                                          \
    {                                                                                              \
        TIMED(category, shown, fd, REAL(name)(fd, UNWRAPPED arguments));                           \
    }

/* A copy is a read and a write. */
#define COPY(name, parameters, arguments)                                                          \
    STAND_IN(ssize_t, name, UNWRAPPED parameters)                                                  \
    {                                                                                              \
        if (!wants(FEATURE_IO))                                                                    \
            return REAL(name) arguments;                                                           \
        uint64_t start_ns = clock_now_ns();                                                        \
        ssize_t result = REAL(name) arguments;                                                     \
        io_report(SPROF_CAT_IOWRITE, "write", to, result, start_ns, CALLER);                       \
        io_report(SPROF_CAT_IOREAD, "read", from, result, clock_now_ns(), CALLER);                 \
        return result;                                                                             \
    }
#define COPIES(name, ...) COPY(name, __VA_ARGS__)

/* clang-format off */
#define BUFFER (void *bytes, size_t size), (bytes, size)
#define BUFFER_AND(type) (void *bytes, size_t size, type extra), (bytes, size, extra)
#define VECTOR (const struct iovec *parts, int count), (parts, count)
#define VECTOR_AT (const struct iovec *parts, int count, off_t at), (parts, count, at)
#define VECTOR_AT_AS (const struct iovec *parts, int count, off_t at, int flags), (parts, count, at, flags)
#define MESSAGE (struct msghdr *message, int flags), (message, flags)
#define READS(name, ...) TRANSFER(IOREAD, "read", name, __VA_ARGS__)
#define WRITES(name, ...) TRANSFER(IOWRITE, "write", name, __VA_ARGS__)

READS(read, BUFFER)                    WRITES(write, BUFFER)
READS(pread, BUFFER_AND(off_t))        WRITES(pwrite, BUFFER_AND(off_t))
READS(pread64, BUFFER_AND(off_t))      WRITES(pwrite64, BUFFER_AND(off_t))
READS(readv, VECTOR)                   WRITES(writev, VECTOR)
READS(preadv, VECTOR_AT)               WRITES(pwritev, VECTOR_AT)
READS(preadv64, VECTOR_AT)             WRITES(pwritev64, VECTOR_AT)
READS(preadv2, VECTOR_AT_AS)           WRITES(pwritev2, VECTOR_AT_AS)
READS(preadv64v2, VECTOR_AT_AS)        WRITES(pwritev64v2, VECTOR_AT_AS)
READS(recv, BUFFER_AND(int))           WRITES(send, BUFFER_AND(int))
READS(recvmsg, MESSAGE)                WRITES(sendmsg, MESSAGE)
READS(recvfrom, (void *bytes, size_t size, int flags, void *from, void *from_size), (bytes, size, flags, from, from_size))
WRITES(sendto, (void *bytes, size_t size, int flags, void *to, socklen_t to_size), (bytes, size, flags, to, to_size))
READS(__read_chk, BUFFER_AND(size_t))
READS(__pread_chk, (void *bytes, size_t size, off_t at, size_t room), (bytes, size, at, room))
READS(__pread64_chk, (void *bytes, size_t size, off_t at, size_t room), (bytes, size, at, room))
READS(__recv_chk, (void *bytes, size_t size, size_t room, int flags), (bytes, size, room, flags))
READS(__recvfrom_chk, (void *bytes, size_t size, size_t room, int flags, void *from, void *from_size), (bytes, size, room, flags, from, from_size))
READS(__read, BUFFER)                  WRITES(__write, BUFFER)
READS(__pread64, BUFFER_AND(off_t))    WRITES(__pwrite64, BUFFER_AND(off_t))
WRITES(__send, BUFFER_AND(int))

#define BETWEEN (int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags), (from, from_at, to, to_at, size, flags)
COPIES(copy_file_range, BETWEEN)
COPIES(splice, BETWEEN)
COPIES(tee, (int from, int to, size_t size, unsigned flags), (from, to, size, flags))
COPIES(sendfile, (int to, int from, off_t *at, size_t size), (to, from, at, size))
COPIES(sendfile64, (int to, int from, off_t *at, size_t size), (to, from, at, size))

    /* clang-format on */

    STAND_IN(int, fsync, int fd)
{
    TIMED(IOFLUSH, "fsync", fd, REAL(fsync)(fd));
}

STAND_IN(int, fdatasync, int fd)
{
    TIMED(IOFLUSH, "fdatasync", fd, REAL(fdatasync)(fd));
}

STAND_IN(int, syncfs, int fd)
{
    TIMED(IOFLUSH, "syncfs", fd, REAL(syncfs)(fd));
}

STAND_IN(int, sync_file_range, int fd, off_t at, off_t size, unsigned flags)
{
    TIMED(IOFLUSH, "sync_file_range", fd, REAL(sync_file_range)(fd, at, size, flags));
}

STAND_IN(int, fflush, FILE *file)
{
    TIMED(IOFLUSH, "fflush", file ? file->_fileno : -1, REAL(fflush)(file));
}

STAND_IN(int, fflush_unlocked, FILE *file)
{
    TIMED(IOFLUSH, "fflush", file ? file->_fileno : -1, REAL(fflush_unlocked)(file));
}

static ssize_t size_of_messages(const struct mmsghdr *messages, int count)
{
    ssize_t size = 0;
    for (int i = 0; i < count; i++)
        size += messages[i].msg_len;
    return size;
}

STAND_IN(int, sendmmsg, int fd, struct mmsghdr *messages, unsigned count, int flags)
{
    TIMED_WITH_SIZE(IOWRITE, "write", fd, REAL(sendmmsg)(fd, messages, count, flags),
                    size_of_messages(messages, result));
}

STAND_IN(int, recvmmsg, int fd, struct mmsghdr *messages, unsigned count, int flags, void *timeout)
{
    TIMED_WITH_SIZE(IOREAD, "read", fd, REAL(recvmmsg)(fd, messages, count, flags, timeout),
                    size_of_messages(messages, result));
}

STAND_IN(int, eventfd_read, int fd, uint64_t *value)
{
    TIMED_WITH_SIZE(IOREAD, "read", fd, REAL(eventfd_read)(fd, value), result ? 0 : sizeof *value);
}

STAND_IN(int, eventfd_write, int fd, uint64_t value)
{
    TIMED_WITH_SIZE(IOWRITE, "write", fd, REAL(eventfd_write)(fd, value),
                    result ? 0 : sizeof value);
}
