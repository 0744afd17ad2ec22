/* How a patched function reaches its hooks on x86-64. Assembly includes this too.
 *
 * Its first bytes jump to a trampoline, which enters arch_hook_entry, and later runs the
 * instructions that were moved. To see the return, the function is called anew from a stub. There
 * is one stub for each return address, and its unwind information leads to that address. So
 * exceptions, longjmp and coroutines need nothing from the hooks to work. */
#pragma once

#define PATCH_SIZE 5
#define TRAMPOLINE_SIZE 80
#define TRAMPOLINE_BODY 14   /* where the moved instructions start */
#define TRAMPOLINE_RESUME 64 /* holds the address after the moved instructions */
#define TRAMPOLINE_KEY 72

#define STUB_COUNT 65536
#define STUB_SIZE 32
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

/* Whether the stack has a word on it, at this place in a stub, that the caller's does not. */
static inline bool arch_stub_has_pushed(uint64_t offset)
{
    return offset < STUB_CALL || offset >= STUB_JUMP;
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
