/* Looks its own return addresses up, as a runtime does to collect garbage. With LISTED it has a
 * table of them; without, it calls from generated code, and from code with no unwind information.
 */
#include "target.h"

#include <stdint.h>
#include <sys/mman.h>

static const char *volatile returned_to;

NOINLINE void collect(void)
{
    returned_to = __builtin_return_address(0);
    for (int i = 0; i < 10; i++)
        __asm__ volatile("");
}

#ifdef LISTED

#define CALLS 50
extern const struct frame {
    const char *return_address;
    uint64_t size;
} frames[CALLS];
void compiled(void);
__asm__(".data; .p2align 3; frames:\n"
        ".text; .type compiled, @function; compiled: .cfi_startproc\n"
        "sub $8, %rsp; .cfi_adjust_cfa_offset 8\n"
        ".rept 50; call collect; 1: .data; .quad 1b, 16; .text; .endr\n"
        "add $8, %rsp; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc; .size compiled, . - compiled");

static void run(void)
{
    compiled();
    CHECK(returned_to == frames[CALLS - 1].return_address);
}

#else

extern const char stub[], stub_return[], stub_end[];
__asm__(".text; .type stub, @function; stub: sub $8, %rsp; nop; call *%rdi\n"
        "stub_return: add $8, %rsp; ret; stub_end: .size stub, . - stub");

static void run(void)
{
    char *copy = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    /* The stub's own entry may have been patched. */
    static const uint8_t code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3}; /* push; call *%rdi; pop; ret */
    memcpy(copy, code, sizeof code);
    CHECK(mprotect(copy, 4096, PROT_READ | PROT_EXEC) == 0);
    for (int i = 0; i < 25; i++) {
        ((void (*)(void (*)(void)))copy)(collect);
        CHECK(returned_to == copy + 3);
        ((void (*)(void (*)(void)))stub)(collect);
        CHECK(returned_to == stub_return);
    }
}

#endif

int main(void)
{
    run();
    spin(5);
    return 0;
}
