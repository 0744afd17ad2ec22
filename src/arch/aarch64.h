/* The constants of arm64. Include arch/arch.h instead. */
#pragma once

#include <elf.h>

enum {
    ARCH_REG_FP = 29,
    ARCH_REG_SP = 31,
    ARCH_REG_PC = 32,
    ARCH_REG_COUNT = 33,
    ARCH_PERF_REG_COUNT = 33,
    ARCH_KERNEL_REG_COUNT =
        36, /* the words of the kernel's struct pt_regs, up to the call's number */
    ARCH_SAVED_COUNT = 11,
    ARCH_SAVED_BITS = 0x7ff << 19, /* those of arch_saved_regs */
    ARCH_RED_ZONE = 0,
    ARCH_PAGE_BYTES = 4096, /* the smallest, which divides the others */
    ARCH_ELF_MACHINE = EM_AARCH64,
    ARCH_INSTRUCTION_ALIGNMENT = 4,
    ARCH_SYSCALL_BYTES = 4,
    ARCH_HAS_LINK_REGISTER = true,
    /* A frame pointer may lie anywhere in its frame, so it does not give the caller's stack
     * pointer. */
    ARCH_FP_GIVES_CFA = false,
};

#define ARCH_SIGNAL_TRAMPOLINE_NAME "__kernel_rt_sigreturn"
#define ARCH_PLT_SECTIONS ".plt", ".plt.got", ".iplt"
#define ARCH_RETURN_ADDRESS_USERS ARCH_SIGNAL_TRAMPOLINE_NAME
/* For cs_open. Capstone 6 has renamed CS_ARCH_ARM64, and kept its value. */
#define ARCH_CAPSTONE_MACHINE (cs_arch)1, CS_MODE_LITTLE_ENDIAN

/* A return address without what pointer authentication has put in its high bits. Only the CPU knows
 * how many those are. One that has no such feature takes the instruction for a nop. */
static inline uint64_t arch_strip_signature(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link)); /* xpaclri */
    return link;
}

/* Tells the CPU that this is a spin loop. */
static inline void arch_relax(void)
{
    __asm__ volatile("yield");
}
