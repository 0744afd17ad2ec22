/* The CPU's own counter, which is read faster than any clock. */
#pragma once

#include <stdint.h>

/* The kernel's name for it. The kernel keeps time by it only if it is steady on all CPUs. */
#define ARCH_TICKS_CLOCK_SOURCE "tsc"

static inline uint64_t arch_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/* Starts to take a cache line from other CPUs. Any address will do. */
static inline void arch_prefetch_to_write(const void *address)
{
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
}
