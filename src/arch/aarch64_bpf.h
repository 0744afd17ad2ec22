/* arm64, for a BPF program. Include arch/bpf.h instead. */
#pragma once

/* The kernel's struct pt_regs: the 34 words of user_pt_regs, orig_x0, and the call's number. */
enum {
    ARCH_KERNEL_REG_COUNT = 36,
    ARCH_TICK_REG_COUNT = 34, /* the words of it that a tick is given */
    ARCH_KERNEL_REG_SP = 31,
    ARCH_KERNEL_REG_PC = 32,
    ARCH_PAGE_BYTES = 4096, /* the smallest, which divides the others */
};

struct task_struct___aarch64 {
    struct thread_struct {
        struct {
            unsigned long tp_value;
        } __attribute__((preserve_access_index)) uw;
    } __attribute__((preserve_access_index)) thread;
} __attribute__((preserve_access_index));

/* Where libc has put the current thread's control block, just above its stack; or 0. */
static __always_inline __u64 arch_thread_block(void *task)
{
    return ((struct task_struct___aarch64 *)task)->thread.uw.tp_value;
}
