/* The CPU's own counter, which is read faster than any clock. */
#pragma once

#include <stdint.h>

/* Each CPU has these.
 *
 * ARCH_TICKS_CLOCK_SOURCE is the kernel's name for the counter. The kernel keeps time by it only if
 * it is steady on all CPUs.
 *
 * arch_prefetch_to_write starts to take a cache line from other CPUs. Any address will do. */

#if defined(__x86_64__)

#define ARCH_TICKS_CLOCK_SOURCE "tsc"

static inline uint64_t arch_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

static inline void arch_prefetch_to_write(const void *address)
{
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
}

#elif defined(__aarch64__)

#define ARCH_TICKS_CLOCK_SOURCE "arch_sys_counter"

/* Without the barrier, two readings may be made out of order. */
static inline uint64_t arch_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

static inline void arch_prefetch_to_write(const void *address)
{
    __builtin_prefetch(address, 1);
}

#endif
