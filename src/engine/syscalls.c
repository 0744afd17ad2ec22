#include "engine/syscalls.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/numbers.h"
#include "target/memory_image.h"

/* clang-format off */
#define BUSY(name) {#name, SYS_##name, false}
#define IDLE(name) {#name, SYS_##name, true}
static const struct known_call {
    const char *name;
    long number;
    bool idle;
} known_calls[] = {
    IDLE(poll), IDLE(ppoll), IDLE(select), IDLE(pselect6), IDLE(epoll_wait), IDLE(epoll_pwait),
    IDLE(epoll_pwait2), IDLE(accept), IDLE(accept4), IDLE(pause), IDLE(rt_sigsuspend),
    IDLE(rt_sigtimedwait),
    BUSY(futex), BUSY(futex_waitv), BUSY(nanosleep), BUSY(clock_nanosleep), BUSY(sched_yield),
    BUSY(read), BUSY(readv), BUSY(pread64), BUSY(preadv), BUSY(preadv2),
    BUSY(write), BUSY(writev), BUSY(pwrite64), BUSY(pwritev), BUSY(pwritev2),
    BUSY(sendfile), BUSY(splice), BUSY(tee), BUSY(vmsplice), BUSY(copy_file_range),
    BUSY(fsync), BUSY(fdatasync), BUSY(sync), BUSY(syncfs), BUSY(sync_file_range), BUSY(msync),
    BUSY(open), BUSY(openat), BUSY(openat2), BUSY(close), BUSY(ioctl), BUSY(fcntl), BUSY(flock),
    BUSY(stat), BUSY(lstat), BUSY(newfstatat), BUSY(statx), BUSY(access), BUSY(readlink),
    BUSY(getdents64), BUSY(unlink), BUSY(unlinkat), BUSY(rename), BUSY(renameat), BUSY(mkdir),
    BUSY(rmdir), BUSY(ftruncate), BUSY(fallocate),
    BUSY(connect), BUSY(recvfrom), BUSY(recvmsg), BUSY(recvmmsg), BUSY(sendto), BUSY(sendmsg),
    BUSY(sendmmsg), BUSY(io_getevents), BUSY(io_pgetevents), BUSY(io_submit), BUSY(io_uring_enter),
    BUSY(semop), BUSY(semtimedop), BUSY(msgrcv), BUSY(msgsnd), BUSY(mq_timedreceive),
    BUSY(mq_timedsend), BUSY(wait4), BUSY(waitid), BUSY(vfork), BUSY(clone), BUSY(clone3),
    BUSY(execve), BUSY(exit), BUSY(exit_group), BUSY(mmap), BUSY(munmap), BUSY(mprotect),
    BUSY(mremap), BUSY(madvise), BUSY(brk), BUSY(membarrier), BUSY(getrandom), BUSY(kill),
    BUSY(tgkill), BUSY(restart_syscall),
};
/* clang-format on */

static const struct known_call *find_call(long number)
{
    for (size_t i = 0; i < COUNT_OF(known_calls); i++)
        if (known_calls[i].number == number)
            return &known_calls[i];
    return NULL;
}

struct short_text syscall_name(long number)
{
    struct short_text name = {""};
    const struct known_call *call = find_call(number);
    if (call)
        snprintf(name.text, sizeof name.text, "%s", call->name);
    else if (number >= 0)
        snprintf(name.text, sizeof name.text, "syscall %ld", number);
    return name;
}

/* The device behind a thread's descriptor, or 0 unless it is a character device. */
static dev_t character_device(pid_t tid, uint64_t fd)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, (int)fd);
    return stat(path, &status) == 0 && S_ISCHR(status.st_mode) ? status.st_rdev : 0;
}

bool syscall_is_idle(pid_t tid, const struct blocked_call *call)
{
    if (call->syscall == SYS_read || call->syscall == SYS_readv) {
        /* Consoles and serial lines, /dev/tty, and pseudo-terminals. */
        unsigned kind = major(character_device(tid, call->arguments[0]));
        return kind == 4 || kind == 5 || (kind >= 136 && kind <= 143);
    }
    const struct known_call *known = find_call(call->syscall);
    return known && known->idle;
}

static uint64_t vector_size(pid_t tid, uint64_t address, uint64_t count)
{
    struct iovec pieces[IOV_MAX];
    size_t got = memory_read(tid, address, pieces, min_u64(count, IOV_MAX) * sizeof *pieces);
    uint64_t size = 0;
    for (size_t i = 0; i < got / sizeof *pieces; i++)
        size += pieces[i].iov_len;
    return size;
}

static uint64_t message_size(pid_t tid, uint64_t address)
{
    struct msghdr message = {0};
    memory_read(tid, address, &message, sizeof message);
    return vector_size(tid, (uintptr_t)message.msg_iov, message.msg_iovlen);
}

/* The bytes that a call would wait to have moved; 0 for one that is content with some. */
static uint64_t promised_size(pid_t tid, long number, const uint64_t *arguments)
{
    switch (number) {
    case SYS_write:
        return arguments[2];
    case SYS_writev:
        return vector_size(tid, arguments[1], arguments[2]);
    case SYS_sendto:
        return arguments[3] & MSG_DONTWAIT ? 0 : arguments[2];
    case SYS_sendmsg:
        return arguments[2] & MSG_DONTWAIT ? 0 : message_size(tid, arguments[1]);
    case SYS_recvfrom:
        return arguments[3] & MSG_WAITALL ? arguments[2] : 0;
    case SYS_recvmsg:
        return arguments[2] & MSG_WAITALL ? message_size(tid, arguments[1]) : 0;
    default:
        return 0;
    }
}

static bool is_blocking(pid_t tid, uint64_t fd)
{
    char text[128];
    const char *flags = procfs_read(text, sizeof text, "%d/fdinfo/%d", tid, (int)fd)
                            ? strstr(text, "flags:")
                            : NULL;
    return !flags || !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

bool syscall_is_long_transfer(pid_t tid, long number, const uint64_t *arguments)
{
    return promised_size(tid, number, arguments) > PIPE_BUF;
}

bool syscall_was_shortened(pid_t tid, long number, const uint64_t *arguments, long result)
{
    enum {
        MEMORY_DEVICES = 1 /* /dev/zero and /dev/urandom among them */
    };
    if (result <= 0)
        return false;
    if (number == SYS_getrandom)
        return (uint64_t)result < arguments[1];
    if (number == SYS_read)
        return (uint64_t)result < arguments[2] &&
               major(character_device(tid, arguments[0])) == MEMORY_DEVICES;
    return (uint64_t)result < promised_size(tid, number, arguments) &&
           is_blocking(tid, arguments[0]);
}
