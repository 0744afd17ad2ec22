#include "samplers/transfers.h"

#include <limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/numbers.h"
#include "samplers/descriptors.h"
#include "samplers/urings.h"
#include "target/memory_image.h"

enum {
    MOST_BYTES_MOVED = 0x7ffff000, /* by one call, as read(2) says */
    DEVICE_STEP_BYTES = 64, /* /dev/zero and the random devices look for signals at multiples */
    LARGEST_PIPE_BYTES = 1 << 20, /* by default */
    WRITE_WITHOUT_WAITING = 8,    /* RWF_NOWAIT */
};

static bool read_memory(const struct system_call *call, uint64_t address, void *bytes, size_t size)
{
    const struct stack_window *window = &call->stack->first;
    if (!size || size > window->size || address - window->start > window->size - size)
        return memory_read(call->tid, address, bytes, size) == size;
    memcpy(bytes, window->bytes + (address - window->start), size);
    return true;
}

static uint64_t vector_size(const struct system_call *call, uint64_t address, uint64_t count)
{
    struct iovec pieces[IOV_MAX];
    if (count > IOV_MAX || !read_memory(call, address, pieces, count * sizeof *pieces))
        return 0;
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].iov_len;
    return size;
}

static uint64_t message_size(const struct system_call *call, uint64_t address)
{
    struct msghdr message;
    if (!read_memory(call, address, &message, sizeof message))
        return 0;
    return vector_size(call, (uintptr_t)message.msg_iov, message.msg_iovlen);
}

static bool is_read(long number)
{
    return number == SYS_read || number == SYS_pread64 || number == SYS_readv ||
           number == SYS_preadv || number == SYS_preadv2;
}

static bool is_write(long number)
{
    return number == SYS_write || number == SYS_pwrite64 || number == SYS_writev ||
           number == SYS_pwritev || number == SYS_pwritev2;
}

static bool asks_for_all(uint64_t flags)
{
    return (flags & (MSG_WAITALL | MSG_DONTWAIT)) == MSG_WAITALL;
}

/* The bytes that a call asks for; 0 if its flags say that it is content with some. */
static uint64_t asked_bytes(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_getrandom:
        return arguments[1];
    case SYS_read:
    case SYS_pread64:
    case SYS_write:
    case SYS_pwrite64:
        return arguments[2];
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_writev:
    case SYS_pwritev:
        return vector_size(call, arguments[1], arguments[2]);
    case SYS_pwritev2:
        return arguments[5] & WRITE_WITHOUT_WAITING ? 0
                                                    : vector_size(call, arguments[1], arguments[2]);
    case SYS_sendto:
        return arguments[3] & MSG_DONTWAIT ? 0 : arguments[2];
    case SYS_sendmsg:
        return arguments[2] & MSG_DONTWAIT ? 0 : message_size(call, arguments[1]);
    case SYS_recvfrom:
        return asks_for_all(arguments[3]) ? arguments[2] : 0;
    case SYS_recvmsg:
        return asks_for_all(arguments[2]) ? message_size(call, arguments[1]) : 0;
    case SYS_sendfile:
        return arguments[3];
    case SYS_copy_file_range:
        return arguments[4];
    case SYS_splice: /* more than a pipe can hold means "all that there is" */
        return arguments[4] > LARGEST_PIPE_BYTES ? 0 : arguments[4];
    default:
        return 0;
    }
}

static bool falls_short(const struct system_call *call, uint64_t moved)
{
    return moved < min_u64(asked_bytes(call), MOST_BYTES_MOVED);
}

/* Whether a call would go on writing to `fd` until it is done, unless a signal came. */
static bool takes_all(pid_t tid, uint64_t fd)
{
    return descriptor_kind(tid, fd) == DESCRIPTOR_FILE || descriptor_blocks(tid, fd);
}

static bool has_reached_end(const struct system_call *call, uint64_t fd, uint64_t offset_address)
{
    uint64_t offset = 0;
    if (offset_address)
        read_memory(call, offset_address, &offset, sizeof offset);
    else
        offset = descriptor_position(call->tid, fd);
    return offset >= descriptor_size(call->tid, fd);
}

/* Whether it is with descriptors on which nothing but a signal or a mishap makes it move fewer. */
static bool insists_on_bytes(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    pid_t tid = call->tid;
    switch (call->number) {
    case SYS_recvfrom:
    case SYS_recvmsg:
        return !descriptor_keeps_messages_apart(tid, arguments[0]) &&
               descriptor_blocks(tid, arguments[0]);
    case SYS_sendfile:
        return !descriptor_takes_one_pipeful(tid, arguments[0]) && takes_all(tid, arguments[0]) &&
               !has_reached_end(call, arguments[1], arguments[2]);
    case SYS_copy_file_range:
        return !has_reached_end(call, arguments[0], arguments[1]);
    case SYS_splice:
        return descriptor_kind(tid, arguments[2]) != DESCRIPTOR_PIPE &&
               takes_all(tid, arguments[2]);
    default: /* only a fatal signal ends a write to a file */
        return descriptor_blocks(tid, arguments[0]) &&
               descriptor_kind(tid, arguments[0]) != DESCRIPTOR_FILE;
    }
}

static bool last_message_is_partial(const struct system_call *call, uint64_t sent)
{
    struct mmsghdr last;
    uint64_t address = call->arguments[1] + (sent - 1) * sizeof last;
    return sent && read_memory(call, address, &last, sizeof last) &&
           last.msg_len < message_size(call, address);
}

/* For the calls whose result counts messages or events: whether one would wait for more. */
static bool lacks_items(const struct system_call *call, uint64_t count)
{
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_sendmmsg:
        return !(arguments[3] & MSG_DONTWAIT) &&
               (count < min_u64((uint32_t)arguments[2], IOV_MAX) ||
                last_message_is_partial(call, count)) &&
               descriptor_blocks(call->tid, arguments[0]);
    case SYS_recvmmsg:
        return !(arguments[3] & (MSG_DONTWAIT | MSG_WAITFORONE)) &&
               count < (uint32_t)arguments[2] && descriptor_blocks(call->tid, arguments[0]);
    case SYS_io_getevents:
#ifdef SYS_io_pgetevents
    case SYS_io_pgetevents:
#endif
        return count < arguments[1];
    default:
        return false;
    }
}

static bool is_repeatable(const struct system_call *call, uint64_t moved)
{
    if (call->number == SYS_getrandom)
        return falls_short(call, moved);
    return (is_read(call->number) || is_write(call->number)) && moved % DEVICE_STEP_BYTES == 0 &&
           falls_short(call, moved) &&
           descriptor_kind(call->tid, call->arguments[0]) == DESCRIPTOR_GENERATOR;
}

enum shortfall transfer_shortfall(const struct system_call *call, long result)
{
    /* A stop can come once the kernel has wound a call back to restart it. The call's number is
     * then where its result would be, and a second restart would wind it back too far. */
    if (call->number < 0 || result <= 0 || result == call->number)
        return SHORTFALL_NONE;
    uint64_t count = (uint64_t)result;
    if (is_repeatable(call, count))
        return SHORTFALL_REPEATABLE;
    if (is_read(call->number))
        return SHORTFALL_NONE;
    bool is_cut = (falls_short(call, count) && insists_on_bytes(call)) ||
                  lacks_items(call, count) ||
                  (uring_submits_and_waits(call->number, call->arguments) &&
                   !uring_has_completions(call->tid, call->arguments));
    return is_cut ? SHORTFALL_FINAL : SHORTFALL_NONE;
}

bool transfer_is_long(const struct system_call *call)
{
    if (is_read(call->number) || call->number == SYS_getrandom)
        return false;
    return (falls_short(call, PIPE_BUF) && insists_on_bytes(call)) || lacks_items(call, 1) ||
           uring_submits_and_waits(call->number, call->arguments);
}

void transfer_clean_up(pid_t pid, long number, const uint64_t *arguments)
{
    /* It leaves the kernel's own code for a restart in the socket, as the next call's errno. */
    if (number == SYS_recvmmsg)
        descriptor_clear_error(pid, arguments[0]);
}
