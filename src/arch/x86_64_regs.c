/* Registers as perf events, ptrace, procfs and signal frames lay them out. */
#include <asm/perf_regs.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/ucontext.h>
#include <sys/user.h>

#include "arch/arch.h"

enum {
    USER_CODE_SEGMENT_64 = 0x33,
    RESUME_FLAG = 1 << 16, /* the CPU saves it as set in a fault, and inside a string instruction */
    /* The kernel's own codes for "restart the call": always, and unless a signal handler runs. */
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514,
};

const uint8_t arch_saved_regs[ARCH_SAVED_COUNT] = {ARCH_REG_FP, 3, 12, 13, 14, 15};

const struct frame_layout arch_frame_pointer_layout = {
    .cfa_reg = ARCH_REG_FP, .cfa_offset = 16, .return_at = -8, .saved_at = {-16}};

/* rax, rdx, rbx... in DWARF order, as offsets into a ptrace register set and a ucontext. */
#define PLACES(name, context_index)                                                                \
    {                                                                                              \
        offsetof(struct user_regs_struct, name), context_index                                     \
    }
static const struct {
    uint8_t ptrace_offset, context_index;
} places[ARCH_REG_COUNT] = {
    PLACES(rax, REG_RAX), PLACES(rdx, REG_RDX), PLACES(rcx, REG_RCX), PLACES(rbx, REG_RBX),
    PLACES(rsi, REG_RSI), PLACES(rdi, REG_RDI), PLACES(rbp, REG_RBP), PLACES(rsp, REG_RSP),
    PLACES(r8, REG_R8),   PLACES(r9, REG_R9),   PLACES(r10, REG_R10), PLACES(r11, REG_R11),
    PLACES(r12, REG_R12), PLACES(r13, REG_R13), PLACES(r14, REG_R14), PLACES(r15, REG_R15),
    PLACES(rip, REG_RIP),
};

static const uint8_t syscall_argument_regs[6] = {5, 4, 1, 10, 8, 9}; /* rdi, rsi, rdx, r10... */

const uint64_t arch_perf_reg_mask = 0x3ffU << PERF_REG_X86_AX | 0xffU << PERF_REG_X86_R8;

void arch_regs_from_perf(struct regs *regs, const uint64_t values[ARCH_PERF_REG_COUNT])
{
    /* perf's order is rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp, rip, the flags, and r8 to r15. */
    static const uint8_t places_in_perf[ARCH_REG_COUNT] = {0,  3,  2,  1,  4,  5,  6,  7, 10,
                                                           11, 12, 13, 14, 15, 16, 17, 8};
    for (size_t reg = 0; reg < ARCH_REG_COUNT; reg++)
        regs->value[reg] = values[places_in_perf[reg]];
    regs->known = regs_bit(ARCH_REG_COUNT) - 1;
}

bool arch_perf_shows_fault(const uint64_t values[ARCH_PERF_REG_COUNT])
{
    return values[PERF_REG_X86_FLAGS] & RESUME_FLAG;
}

void arch_regs_from_procfs(struct regs *regs, const uint64_t *arguments, uint64_t sp, uint64_t pc)
{
    *regs = (struct regs){0};
    regs_set(regs, ARCH_REG_SP, sp);
    regs_set(regs, ARCH_REG_PC, pc);
    for (size_t i = 0; arguments && i < 6; i++)
        regs_set(regs, syscall_argument_regs[i], arguments[i]);
}

/* ptrace's register set starts with the same words. */
void arch_read_saved(const uint64_t words[ARCH_KERNEL_REG_COUNT], struct stopped_thread *thread)
{
    struct user_regs_struct user;
    memcpy(&user, words, ARCH_KERNEL_REG_COUNT * sizeof *words);
    for (size_t reg = 0; reg < ARCH_REG_COUNT; reg++)
        memcpy(&thread->regs.value[reg], (char *)&user + places[reg].ptrace_offset, 8);
    thread->regs.known = regs_bit(ARCH_REG_COUNT) - 1;
    thread->native = (uint16_t)user.cs == USER_CODE_SEGMENT_64;
    thread->syscall = (long)user.orig_rax < 0 ? -1 : (long)user.orig_rax;
    thread->result = thread->native ? (long)user.rax : (int32_t)user.rax;
    thread->lacks_arguments = false;
    thread->may_be_in_fault = user.eflags & RESUME_FLAG;
    for (size_t i = 0; i < 6; i++)
        thread->arguments[i] = thread->regs.value[syscall_argument_regs[i]];
}

bool arch_read_stopped(pid_t tid, struct stopped_thread *thread)
{
    uint64_t words[sizeof(struct user_regs_struct) / sizeof(uint64_t)];
    if (ptrace(PTRACE_GETREGS, tid, NULL, words) != 0)
        return false;
    arch_read_saved(words, thread);
    return true;
}

/* The kernel has yet to look at the result, and at what a signal does. */
void arch_restart_call(pid_t tid, const struct stopped_thread *thread, int signal,
                       enum restart when)
{
    (void)thread, (void)signal;
    long result = when == RESTART_ALWAYS ? -ERESTARTNOINTR : -ERESTARTNOHAND;
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), result);
}

uint64_t arch_signal_frame_offset(unsigned reg)
{
    return offsetof(ucontext_t, uc_mcontext.gregs) + places[reg].context_index * sizeof(greg_t);
}
