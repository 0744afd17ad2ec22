#include "engine/syscalls.h"

#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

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

bool syscall_is_long_write(long number, const uint64_t *arguments)
{
    return number == SYS_writev || (number == SYS_write && arguments[2] > PIPE_BUF);
}

bool syscall_was_shortened(pid_t tid, long number, const uint64_t *arguments, long result)
{
    enum {
        MEMORY_DEVICES = 1 /* /dev/zero and /dev/urandom among them */
    };
    if (number == SYS_getrandom)
        return result > 0 && (uint64_t)result < arguments[1];
    if (result <= 0 || (uint64_t)result >= arguments[2])
        return false;
    if (number == SYS_read)
        return major(character_device(tid, arguments[0])) == MEMORY_DEVICES;
    return number == SYS_write || number == SYS_sendto ||
           (number == SYS_recvfrom && arguments[3] & MSG_WAITALL);
}
