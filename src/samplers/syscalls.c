#include "samplers/syscalls.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "arch/syscall_names.h"
#include "base/numbers.h"
#include "target/memory_image.h"

/* By name, since not every CPU or kernel has them all. */
static const char *const idle_calls[] = {
    "poll",         "ppoll",  "select",  "pselect6", "epoll_wait",    "epoll_pwait",
    "epoll_pwait2", "accept", "accept4", "pause",    "rt_sigsuspend", "rt_sigtimedwait",
};

static const char *known_name(long number)
{
    return number >= 0 && number < arch_syscall_count ? arch_syscall_names[number] : NULL;
}

struct short_text syscall_name(long number)
{
    struct short_text name = {""};
    const char *known = known_name(number);
    if (known)
        snprintf(name.text, sizeof name.text, "%s", known);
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
    const char *name = known_name(call->syscall);
    for (size_t i = 0; name && i < COUNT_OF(idle_calls); i++)
        if (text_equal(name, idle_calls[i]))
            return true;
    return false;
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
