/* A thread in a ptrace stop. On arm64 the kernel has by then forgotten the thread's system call,
 * has put the result in the first argument's place, and has wound back any call that it will
 * restart. So this works out what the call was, and winds it back itself. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "arch/aarch64_decode.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    CALL_NUMBER_REG = 8,
    EPOLL_PWAIT2 = 441,
    SMALL_SIGNAL_FRAME_BYTES = 5 << 10,
    LARGEST_SIGNAL_FRAME_BYTES = 32 << 10,
    AUXV_SIGNAL_FRAME_BYTES = 51, /* AT_MINSIGSTKSZ */
    SYSCALL_INFO_SECCOMP = 3,
};

/* These came with Linux 5.3, and old headers lack them. */
#define GET_SYSCALL_INFO 0x420e
struct syscall_info {
    uint8_t kind;
    uint32_t machine;
    uint64_t pc, sp, number, arguments[6];
};

static bool set_regset(pid_t tid, long kind, void *bytes, size_t size)
{
    return ptrace(PTRACE_SETREGSET, tid, kind, &(struct iovec){bytes, size}) == 0;
}

/* Gives "" if it cannot. */
static void read_task_file(pid_t tid, const char *name, char *text, size_t room)
{
    AUTO_FREE char *path = easprintf("/proc/%d/%s", tid, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, room - 1);
    text[size > 0 ? size : 0] = '\0';
}

/* A bit for each signal. */
struct signal_sets {
    uint64_t handled, deliverable;
};

static uint64_t signal_set(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

static struct signal_sets read_signal_sets(pid_t tid)
{
    char status[8192];
    read_task_file(tid, "status", status, sizeof status);
    uint64_t pending = signal_set(status, "\nSigPnd:") | signal_set(status, "\nShdPnd:");
    return (struct signal_sets){.handled = signal_set(status, "\nSigCgt:"),
                                .deliverable = pending & ~signal_set(status, "\nSigBlk:")};
}

static bool is_about_to_handle(pid_t tid, int signal)
{
    struct signal_sets sets = read_signal_sets(tid);
    uint64_t given = signal ? UINT64_C(1) << (signal - 1) : 0;
    return (sets.deliverable | given) & sets.handled;
}

/* The return from a handler gives a thread back the registers of the call that the signal ended. It
 * then looks as if it came from that call; but the signal's frame still lies below its stack. */
static bool has_left_handler(pid_t tid, const struct regs *regs)
{
    uint8_t below[LARGEST_SIGNAL_FRAME_BYTES];
    size_t size = getauxval(AUXV_SIGNAL_FRAME_BYTES);
    if (size < SMALL_SIGNAL_FRAME_BYTES || size > sizeof below)
        size = size > sizeof below ? sizeof below : SMALL_SIGNAL_FRAME_BYTES;
    struct iovec local = {below, size};
    struct iovec remote = {(void *)(regs->value[ARCH_REG_SP] - size), size};
    ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    return got > 0 && memmem(below, (size_t)got, regs->value, sizeof regs->value);
}

/* For kernels before 5.3. procfs shows the argument while the thread has a call's number; newer
 * kernels overwrite it as that is set. If sprof dies meanwhile, the kernel finds a result that asks
 * for nothing.
 */
static bool recall_from_procfs(pid_t tid, int number, uint64_t *argument)
{
    char line[256];
    if (!set_regset(tid, NT_ARM_SYSTEM_CALL, &number, sizeof number))
        return false;
    read_task_file(tid, "syscall", line, sizeof line);
    set_regset(tid, NT_ARM_SYSTEM_CALL, &(int){-1}, sizeof(int));
    char *rest;
    bool is_shown = strtol(line, &rest, 10) == number && rest != line;
    *argument = strtoull(rest, NULL, 16);
    return is_shown;
}

/* The kernel still has the argument, and tells it at a seccomp stop. It knows the kind of a stop by
 * its siginfo, which a tracer may change. That of a signal which has a handler is left as it is. */
static bool recall_first_argument(pid_t tid, int number, uint64_t *argument)
{
    siginfo_t real;
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &real) != 0)
        return false;
    bool is_for_signal = real.si_code >> 8 != PTRACE_EVENT_STOP;
    if (is_for_signal && is_about_to_handle(tid, real.si_signo))
        return false;
    siginfo_t seccomp = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct syscall_info info = {0};
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &seccomp);
    bool is_old = ptrace(GET_SYSCALL_INFO, tid, sizeof info, &info) < 0 && errno == EIO;
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &real);
    *argument = info.arguments[0];
    return is_old ? recall_from_procfs(tid, number, argument) : info.kind == SYSCALL_INFO_SECCOMP;
}

static bool is_open_as(pid_t tid, uint64_t fd, const char *start)
{
    AUTO_FREE char *path = easprintf("/proc/%d/fd/%u", tid, (unsigned)fd);
    char target[32] = "";
    return fd <= INT32_MAX && readlink(path, target, sizeof target - 1) > 0 &&
           text_starts_with(target, start);
}

/* A handler that ran on another stack leaves no frame to find, and what was recalled is then
 * whatever it had in x0. So that must be fit for the call. */
static bool is_fit_first_argument(pid_t tid, const struct stopped_thread *thread)
{
    const uint64_t libc_signals = UINT64_C(3) << 31;
    switch (thread->syscall) {
    case SYS_epoll_pwait:
    case EPOLL_PWAIT2:
        return is_open_as(tid, thread->arguments[0], "anon_inode:[eventpoll]");
    case SYS_getrandom: /* nothing shows that a buffer is the right one */
        return !(read_signal_sets(tid).handled & ~libc_signals);
    case SYS_rt_sigtimedwait:
    case SYS_io_getevents:
        return thread->arguments[0] >= ARCH_PAGE_BYTES;
    case SYS_semop:
    case SYS_semtimedop:
        return thread->arguments[0] <= INT32_MAX;
    default: /* the transfers look at their descriptors themselves */
        return thread->result != -EINTR || is_open_as(tid, thread->arguments[0], "");
    }
}

static void recall_call(pid_t tid, struct stopped_thread *thread)
{
    uint64_t pc = thread->regs.value[ARCH_REG_PC];
    uint64_t start = pc - A64_BYTES;
    long words = ptrace(PTRACE_PEEKTEXT, tid, start, NULL);
    struct code code = {(const uint8_t *)&words, start, start + sizeof words};
    int number = (int32_t)thread->regs.value[CALL_NUMBER_REG];
    if (number < 0)
        return;
    if (arch_is_syscall(&code, pc)) {
        thread->syscall = number;
        thread->result = -ERESTART_RESTARTBLOCK; /* or else another kind of restart */
        return;
    }
    if (!arch_is_syscall(&code, start))
        return;
    bool may_be_cut = thread->result == -EINTR || thread->result > 0;
    if (may_be_cut && has_left_handler(tid, &thread->regs))
        return;
    thread->syscall = number;
    thread->lacks_arguments = !may_be_cut ||
                              !recall_first_argument(tid, number, &thread->arguments[0]) ||
                              !is_fit_first_argument(tid, thread);
}

bool arch_read_stopped(pid_t tid, struct stopped_thread *thread)
{
    uint64_t words[ARCH_KERNEL_REG_COUNT] = {0};
    struct iovec room = {words, sizeof(struct user_regs_struct)};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &room) != 0)
        return false;
    arch_read_saved(words, thread);
    thread->native = room.iov_len == sizeof(struct user_regs_struct);
    thread->syscall = -1;
    thread->arguments[0] = words[0];
    if (thread->native)
        recall_call(tid, thread);
    return true;
}

/* A call such as epoll_pwait leaves its own mask in force for a while. ptrace gives the thread's
 * usual one, and to set that ends the other. A signal that comes now then waits for the call. */
static void restore_signal_mask(pid_t tid)
{
    uint64_t mask;
    if (ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) == 0)
        ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}

/* A signal that comes after the look is handled as if it had come just before the call. */
void arch_restart_call(pid_t tid, const struct stopped_thread *thread, int signal,
                       enum restart when)
{
    if (when == RESTART_UNLESS_HANDLED && is_about_to_handle(tid, signal))
        return;
    struct regs regs = thread->regs;
    regs.value[0] = thread->arguments[0];
    regs.value[ARCH_REG_PC] -= A64_BYTES;
    if (set_regset(tid, NT_PRSTATUS, regs.value, sizeof regs.value))
        restore_signal_mask(tid);
}
