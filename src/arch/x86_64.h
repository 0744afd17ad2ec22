/* The constants of x86-64. Include arch/arch.h instead. */
#pragma once

#include <elf.h>

enum {
    ARCH_REG_FP = 6,
    ARCH_REG_SP = 7,
    ARCH_REG_PC = 16,
    ARCH_REG_COUNT = 17,
    ARCH_PERF_REG_COUNT = 18,
    ARCH_KERNEL_REG_COUNT = 21, /* the words of the kernel's struct pt_regs */
    ARCH_SAVED_COUNT = 6,
    ARCH_SAVED_BITS = 1 << 3 | 1 << ARCH_REG_FP | 0xf << 12, /* those of arch_saved_regs */
    ARCH_RED_ZONE = 128, /* bytes below the stack pointer that a function may use */
    ARCH_PAGE_BYTES = 4096,
    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_INSTRUCTION_ALIGNMENT = 1,
    ARCH_SYSCALL_BYTES = 2,
    ARCH_HAS_LINK_REGISTER = false,
    ARCH_FP_GIVES_CFA = true,
};

#define ARCH_SIGNAL_TRAMPOLINE_NAME "__restore_rt"
#define ARCH_PLT_SECTIONS ".plt", ".plt.sec", ".plt.got", ".iplt"
/* Patterns for this CPU's own functions that work with their return address. */
#define ARCH_RETURN_ADDRESS_USERS "__fentry__", "__x86_*thunk*", ARCH_SIGNAL_TRAMPOLINE_NAME
#define ARCH_CAPSTONE_MACHINE CS_ARCH_X86, CS_MODE_64 /* for cs_open */

/* Return addresses are not signed here. */
static inline uint64_t arch_strip_signature(uint64_t address)
{
    return address;
}

/* Tells the CPU that this is a spin loop. */
static inline void arch_relax(void)
{
    __builtin_ia32_pause();
}
