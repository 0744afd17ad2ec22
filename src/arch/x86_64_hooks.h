/* How a patched function reaches its hooks on x86-64. Include arch/hooks.h instead.
 *
 * Its first bytes jump to a trampoline, which enters arch_hook_entry, and later runs the
 * instructions that were moved. To see the return, the function is called anew from a stub. There
 * is one stub for each return address, and its unwind information leads to that address. So
 * exceptions, longjmp and coroutines need nothing from the hooks to work. */
#pragma once

#define ARCH_CAN_PATCH 1
#define PATCH_SIZE 5
#define TRAMPOLINE_BODY 14   /* where the moved instructions start */
#define TRAMPOLINE_RESUME 64 /* holds the address after the moved instructions */

#define STUB_CALL 4
#define STUB_RETURN 8
#define STUB_JUMP 14

#ifndef __ASSEMBLER__

#include <cpuid.h>
#include <linux/audit.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ARCH_SECCOMP_ID AUDIT_ARCH_X86_64
#define ARCH_SYS_READLINK SYS_readlink /* the call that readlink makes */
#define ARCH_LARGEST_PAGE_BYTES 4096
/* dlsym would give an older pthread_cond_wait, for another kind of condition variable. */
#define ARCH_CONDITION_VERSION "GLIBC_2.3.2"

/* On a hook that is entered with no register saved. */
#if defined __clang__ || __GNUC__ >= 11
#define ARCH_KEEPS_REGISTERS __attribute__((no_caller_saved_registers, target("general-regs-only")))
#else
#define ARCH_KEEPS_REGISTERS __attribute__((no_caller_saved_registers))
#endif

/* Gives a negated errno on failure, and leaves errno itself alone. */
static inline long arch_syscall(long number, long first, long second, long third, long fourth,
                                long fifth, long sixth)
{
    register long r10 __asm__("r10") = fourth;
    register long r8 __asm__("r8") = fifth;
    register long r9 __asm__("r9") = sixth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* How many more bytes the stack has on it, at this place in a stub, than the caller's. */
static inline uint64_t arch_stub_pushed_bytes(uint64_t offset)
{
    return offset < STUB_CALL || offset >= STUB_JUMP ? sizeof(uint64_t) : 0;
}

/* Whether return addresses may be changed, and registers saved as the hooks do. */
static inline bool arch_can_hook(void)
{
    unsigned words[4];
    uint64_t shadow_stack = 0;
    __asm__ volatile("rdsspq %0" : "+r"(shadow_stack));
    return !shadow_stack && __get_cpuid(1, words, words + 1, words + 2, words + 3) &&
           words[2] & bit_OSXSAVE;
}

/* The stack pointer that a longjmp goes back to. glibc keeps it scrambled. */
static inline uint64_t arch_jump_target_sp(const struct __jmp_buf_tag *target)
{
    uint64_t guard;
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    uint64_t scrambled = (uint64_t)target->__jmpbuf[6];
    return (scrambled >> 17 | scrambled << 47) ^ guard;
}

/* False if the distance is too great. */
static inline bool arch_write_jump(uint8_t *patch, uint64_t from, uint64_t to)
{
    int64_t distance = (int64_t)(to - from - PATCH_SIZE);
    patch[0] = 0xe9;
    memcpy(patch + 1, &distance, PATCH_SIZE - 1);
    return distance == (int32_t)distance;
}

/* Whether a function only returns, and has the padding after it to take a patch. */
static inline bool arch_is_empty_function(const uint8_t *code)
{
    return memcmp(code, "\xf3\x0f\x1e\xfa\xc3", PATCH_SIZE) == 0 ||
           ((uintptr_t)code % 16 == 0 && code[0] == 0xc3 &&
            (code[1] == 0x66 || code[1] == 0x0f || code[1] == 0x90 || code[1] == 0xcc));
}

#endif
