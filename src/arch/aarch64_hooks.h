/* arm64, for the preloaded library. Include arch/hooks.h instead.
 *
 * No function is patched here. Every hook is called by the rules of the ABI. */
#pragma once

#define ARCH_CAN_PATCH 0
#define PATCH_SIZE 4 /* the loader's empty function for debuggers is still made to jump */

#ifndef __ASSEMBLER__

#include <linux/audit.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ARCH_SECCOMP_ID AUDIT_ARCH_AARCH64
#define ARCH_SYS_READLINK SYS_readlinkat /* the call that readlink makes */
#define ARCH_LARGEST_PAGE_BYTES 65536
#define ARCH_CONDITION_VERSION NULL /* pthread_cond_wait has only one */

/* Gives a negated errno on failure, and leaves errno itself alone. */
static inline long arch_syscall(long number, long first, long second, long third, long fourth,
                                long fifth, long sixth)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    register long x3 __asm__("x3") = fourth;
    register long x4 __asm__("x4") = fifth;
    register long x5 __asm__("x5") = sixth;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

static inline uint64_t arch_stub_pushed_bytes(uint64_t offset)
{
    (void)offset;
    return 0;
}

/* The stack pointer that a longjmp goes back to, or 0 if that cannot be told. */
__attribute__((visibility("hidden"))) uint64_t
arch_jump_target_sp(const struct __jmp_buf_tag *target);

/* False if the distance is too great. */
static inline bool arch_write_jump(uint8_t *patch, uint64_t from, uint64_t to)
{
    const int64_t reach = 128 << 20;
    int64_t distance = (int64_t)(to - from);
    uint32_t jump = 0x14000000 | ((uint32_t)(distance / 4) & 0x3ffffff);
    memcpy(patch, &jump, PATCH_SIZE);
    return distance >= -reach && distance < reach;
}

/* Whether a function only returns, perhaps after a hint such as a landing pad. */
static inline bool arch_is_empty_function(const uint8_t *code)
{
    const uint32_t *words = (const uint32_t *)code;
    bool starts_with_hint = (words[0] & 0xfffff01f) == 0xd503201f;
    return words[starts_with_hint] == 0xd65f03c0;
}

#endif
