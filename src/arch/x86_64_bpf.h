/* x86-64, for a BPF program. Include arch/bpf.h instead. */
#pragma once

/* The kernel's struct pt_regs, whose layout is part of its ABI. */
enum {
    ARCH_KERNEL_REG_COUNT = 21,
    ARCH_TICK_REG_COUNT = ARCH_KERNEL_REG_COUNT, /* the words of it that a tick is given */
    ARCH_KERNEL_REG_PC = 16,
    ARCH_KERNEL_REG_SP = 19,
    ARCH_PAGE_BYTES = 4096,
};

struct task_struct___x86_64 {
    struct thread_struct {
        unsigned long fsbase;
    } __attribute__((preserve_access_index)) thread;
} __attribute__((preserve_access_index));

/* Where libc has put the current thread's control block, just above its stack; or 0. */
static __always_inline __u64 arch_thread_block(void *task)
{
    __u64 pointer = ((struct task_struct___x86_64 *)task)->thread.fsbase;
    /* The ABI has the block start with its own address. Go's runtime keeps something else there. */
    __u64 first_word = 0;
    bpf_probe_read_user(&first_word, sizeof first_word, (void *)pointer);
    return first_word == pointer ? pointer : 0;
}
