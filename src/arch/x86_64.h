/* The constants of x86-64. Include arch/arch.h instead. */
#pragma once

#include <elf.h>

enum {
    ARCH_REG_FP = 6,
    ARCH_REG_SP = 7,
    ARCH_REG_PC = 16,
    ARCH_REG_COUNT = 17,
    ARCH_SAVED_COUNT = 6,
    ARCH_RED_ZONE = 128, /* bytes below the stack pointer that a function may use */
    ARCH_PAGE_BYTES = 4096,
    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_PLT_ENTRY_SIZE = 16,
};

/* Tells the CPU that this is a spin loop. */
static inline void arch_relax(void)
{
    __builtin_ia32_pause();
}
