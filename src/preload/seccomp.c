/* A seccomp filter may kill the program for a system call of the library's. So each one is read as
 * it is installed, and the link is cut unless it plainly allows them all. */
#include "preload/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "preload/aside.h"
#include "preload/stand_in.h"
#include "preload/tracers.h"
#include "runtime/uplink.h"

#define DRAIN_TIMEOUT_NS SECOND

static const uint32_t own_calls[] = {
    SYS_clock_gettime, SYS_clock_nanosleep, SYS_close,   SYS_connect,        SYS_fstat,
    SYS_futex,         SYS_geteuid,         SYS_getpid,  SYS_getppid,        SYS_getsockopt,
    SYS_gettid,        SYS_madvise,         SYS_mlock,   SYS_mlock2,         SYS_mmap,
    SYS_mprotect,      SYS_mremap,          SYS_munlock, SYS_munmap,         SYS_nanosleep,
    SYS_newfstatat,    SYS_openat,          SYS_ppoll,   SYS_prctl,          SYS_prlimit64,
    SYS_read,          ARCH_SYS_READLINK,   SYS_recvmsg, SYS_rt_sigprocmask, SYS_sendto,
    SYS_sigaltstack,   SYS_socket,          SYS_tgkill,
};

static bool jump_is_taken(const struct sock_filter *step, uint32_t value)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return value & step->k;
    }
}

/* False too if that depends on the arguments. The kernel has checked the program. */
static bool filter_allows(const struct sock_fprog *filter, uint32_t call)
{
    uint32_t value = 0;
    for (const struct sock_filter *step = filter->filter;; step++) {
        bool loads = step->code == (BPF_LD | BPF_W | BPF_ABS);
        if (loads && step->k == offsetof(struct seccomp_data, nr))
            value = call;
        else if (loads && step->k == offsetof(struct seccomp_data, arch))
            value = ARCH_SECCOMP_ID;
        else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step->k;
        else if (step->code == (BPF_JMP | BPF_JA))
            step += step->k;
        else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K)
            step += jump_is_taken(step, value) ? step->jt : step->jf;
        else
            return step->code == (BPF_RET | BPF_K) &&
                   (step->k == SECCOMP_RET_ALLOW || step->k == SECCOMP_RET_LOG);
    }
}

static bool is_lenient(const struct sock_fprog *filter)
{
    for (size_t i = 0; i < COUNT_OF(own_calls); i++)
        if (!filter_allows(filter, own_calls[i]))
            return false;
    return true;
}

void seccomp_judge_inherited(void)
{
    if (uplink.board && uplink.board->filters_seen == SEEN_LENIENT_FILTER)
        return;
    uplink.cuts++;
    uplink_note(LOSS_FILTERED);
}

/* The filter may be for every thread, so those that are at work must finish first. */
static void before_filter(void)
{
    KEEP_ERRNO();
    if (features & FEATURE_CALLS)
        aside_call(tracer_make_ample_room, NULL);
    bool was_cut = uplink.cuts++;
    uint64_t deadline_ns = clock_now_ns() + DRAIN_TIMEOUT_NS;
    this_thread.quiet++;
    while (!was_cut && aside_is_busy() && clock_now_ns() < deadline_ns)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
}

/* `filter` is NULL for strict mode. That forbids even to read the CPU's clock, so the thread stays
 * quiet for good. */
static void after_filter(bool is_installed, const struct sock_fprog *filter)
{
    bool is_strict = is_installed && !filter;
    bool is_harsh = is_strict || (is_installed && !is_lenient(filter));
    if (is_strict)
        uplink_note(LOSS_FILTERED);
    else
        this_thread.quiet--;
    if (!is_harsh)
        uplink.cuts--;
    if (is_installed && uplink.board)
        uplink.board->filters_seen |= is_harsh ? SEEN_HARSH_FILTER : SEEN_LENIENT_FILTER;
}

STAND_IN(int, prctl, int option, long mode, long filter, long fourth, long fifth)
{
    if (option != PR_SET_SECCOMP || !features)
        return REAL(prctl)(option, mode, filter, fourth, fifth);
    before_filter();
    int result = REAL(prctl)(option, mode, filter, fourth, fifth);
    after_filter(result == 0, (int)mode == SECCOMP_MODE_FILTER ? (const void *)filter : NULL);
    return result;
}

static bool installs_filter(long call, int first)
{
    if (call == SYS_seccomp)
        return first == SECCOMP_SET_MODE_STRICT || first == SECCOMP_SET_MODE_FILTER;
    return call == SYS_prctl && first == PR_SET_SECCOMP;
}

/* A result above 0 is a descriptor, or else a thread that kept the filter from being installed.
 * Either way the kernel has read the filter. */
static __attribute__((noinline)) long install(long (*real)(long, long, long, long, long, long,
                                                           long),
                                              long call, long first, long second, long filter)
{
    bool is_strict = call == SYS_seccomp ? (int)first == SECCOMP_SET_MODE_STRICT
                                         : (int)second == SECCOMP_MODE_STRICT;
    before_filter();
    long result = real(call, first, second, filter, 0, 0, 0);
    after_filter(result >= 0, is_strict ? NULL : (const void *)filter);
    return result;
}

/* Like libc's, it passes on six arguments, however many the caller gave. */
STAND_IN(long, syscall, long call, long first, long second, long third, long fourth, long fifth,
         long sixth)
{
    if (UNLIKELY(installs_filter(call, (int)first)) && features)
        return install(REAL(syscall), call, first, second, third);
    return REAL(syscall)(call, first, second, third, fourth, fifth, sixth);
}
