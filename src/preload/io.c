#include "preload/io.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "preload/stand_in.h"

enum {
    PATH_ROOM = 1024, /* it is on the stack, which may be a signal handler's small one */
    STREAM_METHODS = 21,
};

static __attribute__((noinline)) void report(enum sprof_category category, const char *name, int fd,
                                             ssize_t size, uint64_t start_ns, const void *caller)
{
    KEEP_ERRNO();
    uint64_t duration_ns = clock_now_ns() - start_ns;
    /* snprintf is not safe in a signal handler. */
    char link[32] = "/proc/thread-self/fd/";
    char *at = link + strlen(link);
    for (int place = 1000000000; place; place /= 10)
        if (fd >= place || place == 1)
            *at++ = (char)('0' + fd / place % 10);
    char path[PATH_ROOM];
    ssize_t length = fd < 0 ? 0 : readlink(link, path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
    emit_span(category, name, path, size > 0 ? (uint64_t)size : 0, start_ns, duration_ns, caller);
}

#define TIMED(category, name, fd, call)                                                            \
    if (!wants(FEATURE_IO))                                                                        \
        return call;                                                                               \
    uint64_t start_ns = clock_now_ns();                                                            \
    __auto_type result = call;                                                                     \
    report(SPROF_CAT_##category, name, fd, result, start_ns, CALLER);                              \
    return result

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
        report(SPROF_CAT_IOWRITE, "write", to, result, start_ns, CALLER);                          \
        report(SPROF_CAT_IOREAD, "read", from, result, clock_now_ns(), CALLER);                    \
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

    #define BETWEEN (int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags), (from, from_at, to, to_at, size, flags)
COPIES(copy_file_range, BETWEEN)
COPIES(splice, BETWEEN)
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

STAND_IN(int, fflush, FILE *file)
{
    TIMED(IOFLUSH, "fflush", file ? file->_fileno : -1, REAL(fflush)(file));
}

STAND_IN(int, fflush_unlocked, FILE *file)
{
    TIMED(IOFLUSH, "fflush", file ? file->_fileno : -1, REAL(fflush_unlocked)(file));
}

static ssize_t (*stream_read)(FILE *, void *, ssize_t);
static ssize_t (*stream_write)(FILE *, const void *, ssize_t);

static ssize_t read_stream(FILE *file, void *bytes, ssize_t size)
{
    TIMED(IOREAD, "read", file->_fileno, stream_read(file, bytes, size));
}

static ssize_t write_stream(FILE *file, const void *bytes, ssize_t size)
{
    TIMED(IOWRITE, "write", file->_fileno, stream_write(file, bytes, size));
}

/* stdio calls the kernel from inside libc, where nothing can stand in; but it goes through these
 * tables of methods. */
void io_start(void)
{
    static const char *const tables[] = {"_IO_file_jumps", "_IO_wfile_jumps"};
    stream_read = dlsym(RTLD_NEXT, "_IO_file_read");
    stream_write = dlsym(RTLD_NEXT, "_IO_file_write");
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        void **methods = dlsym(RTLD_NEXT, tables[i]);
        size_t into_page = (uintptr_t)methods % (size_t)getpagesize();
        if (mprotect((char *)methods - into_page, into_page + STREAM_METHODS * sizeof *methods,
                     PROT_READ | PROT_WRITE) != 0)
            continue;
        for (void **method = methods; method < methods + STREAM_METHODS; method++) {
            if (*method == stream_read)
                *method = read_stream;
            else if (*method == stream_write)
                *method = write_stream;
        }
    }
}
