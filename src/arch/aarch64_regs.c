/* Registers as perf events, BPF, procfs and signal frames lay them out. All go by DWARF's order. */
#include <signal.h>
#include <string.h>
#include <sys/ucontext.h>

#include "arch/arch.h"

enum {
    STATE_WORD = 33,
    FIRST_ARGUMENT_WORD = 34, /* the result takes its place in x0 */
    CALL_NUMBER_WORD = 35,
    STATE_IS_32_BIT = 1 << 4,
};

const uint8_t arch_saved_regs[ARCH_SAVED_COUNT] = {ARCH_REG_FP, 19, 20, 21, 22, 23,
                                                   24,          25, 26, 27, 28};

const struct frame_layout arch_frame_pointer_layout = {
    .cfa_reg = ARCH_REG_FP, .cfa_offset = 16, .return_at = -8, .saved_at = {-16}};

const uint64_t arch_perf_reg_mask = (UINT64_C(1) << ARCH_PERF_REG_COUNT) - 1;

void arch_regs_from_perf(struct regs *regs, const uint64_t values[ARCH_PERF_REG_COUNT])
{
    memcpy(regs->value, values, sizeof regs->value);
    regs->known = arch_perf_reg_mask;
}

/* Only the code can. */
bool arch_perf_shows_fault(const uint64_t values[ARCH_PERF_REG_COUNT])
{
    (void)values;
    return false;
}

void arch_regs_from_procfs(struct regs *regs, const uint64_t *arguments, uint64_t sp, uint64_t pc)
{
    *regs = (struct regs){0};
    for (unsigned reg = 0; arguments && reg < 6; reg++)
        regs_set(regs, reg, arguments[reg]);
    regs_set(regs, ARCH_REG_SP, sp);
    regs_set(regs, ARCH_REG_PC, pc);
}

void arch_read_saved(const uint64_t words[ARCH_KERNEL_REG_COUNT], struct stopped_thread *thread)
{
    int32_t number = (int32_t)words[CALL_NUMBER_WORD];
    *thread = (struct stopped_thread){.native = !(words[STATE_WORD] & STATE_IS_32_BIT),
                                      .syscall = number < 0 ? -1 : number,
                                      .result = (long)words[0]};
    arch_regs_from_perf(&thread->regs, words);
    memcpy(thread->arguments, words, sizeof thread->arguments);
    thread->arguments[0] = words[FIRST_ARGUMENT_WORD];
}

uint64_t arch_signal_frame_offset(unsigned reg)
{
    return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + reg * sizeof(uint64_t);
}
