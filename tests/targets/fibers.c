/* Spins in fibers, on stacks from the heap. Usage: fibers stub|zero|call|linked
 * With stub, a fiber's function returns to a stub that traps; with zero, to address 0; and with
 * call, a stub calls it. With linked, fibers run inside fibers, and CFI leads from each to its
 * parent. */
#include "target.h"

enum {
    STACKS = 16,
    STACK_BYTES = 1 << 18,
};

void start_by_stub(void (*function)(void), void *top);
void start_by_zero(void (*function)(void), void *top);
void start_by_call(void (*function)(void), void *top);
void run_linked(void (*function)(void), void *top, void **record);

#ifdef __aarch64__
__asm__(".text\n"
        ".type start_by_stub, %function\n"
        "start_by_stub: mov sp, x1; adr x30, 1f; br x0\n"
        "1:  mov w0, #0; bl _exit; brk #0\n"
        ".size start_by_stub, .-start_by_stub\n"
        ".type start_by_zero, %function\n"
        "start_by_zero: mov sp, x1; mov x30, #0; br x0\n"
        ".size start_by_zero, .-start_by_zero\n"
        ".type start_by_call, %function\n"
        "start_by_call: mov sp, x1; adr x9, 1f; br x9\n"
        "1:  blr x0; brk #0\n"
        ".size start_by_call, .-start_by_call\n"
        ".type run_linked, %function\n"
        "run_linked: .cfi_startproc\n"
        "    str x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -16\n"
        "    mov x9, sp; str x9, [x2]; str x2, [x1, #-16]!; mov sp, x1\n"
        "    .cfi_escape 0x0f, 6, 0x8f, 0, 0x06, 0x06, 0x23, 16\n" /* the CFA is **sp + 16 */
        "    blr x0\n"
        "    ldr x2, [sp]; ldr x9, [x2]; mov sp, x9; .cfi_def_cfa sp, 16\n"
        "    ldr x30, [sp], #16; .cfi_def_cfa_offset 0; .cfi_restore x30\n"
        "    ret; .cfi_endproc\n"
        ".size run_linked, .-run_linked\n");
#else
__asm__(".text\n"
        ".type start_by_stub, @function\n"
        "start_by_stub: mov %rsi, %rsp; lea 1f(%rip), %rax; push %rax; jmp *%rdi\n"
        "1:  xor %edi, %edi; call _exit@PLT; hlt\n"
        ".size start_by_stub, .-start_by_stub\n"
        ".type start_by_zero, @function\n"
        "start_by_zero: mov %rsi, %rsp; push $0; jmp *%rdi\n"
        ".size start_by_zero, .-start_by_zero\n"
        ".type start_by_call, @function\n"
        "start_by_call: mov %rsi, %rsp; lea 1f(%rip), %rax; jmp *%rax\n"
        "1:  call *%rdi; ud2\n"
        ".size start_by_call, .-start_by_call\n"
        /* The new stack points to a record, and that holds the parent's stack pointer. */
        ".type run_linked, @function\n"
        "run_linked: .cfi_startproc\n"
        "    mov %rsp, (%rdx); mov %rdx, -16(%rsi); lea -16(%rsi), %rsp\n"
        "    .cfi_escape 0x0f, 6, 0x77, 0, 0x06, 0x06, 0x23, 8\n" /* the CFA is **rsp + 8 */
        "    call *%rdi\n"
        "    mov (%rsp), %rdx; mov (%rdx), %rsp; .cfi_def_cfa %rsp, 8\n"
        "    ret; .cfi_endproc\n"
        ".size run_linked, .-run_linked\n");
#endif

static char *tops[STACKS];
static void **records[STACKS];
static int next_stack;

NOINLINE void fiber_entry(void)
{
    spin(300);
    exit(0);
}

static void run_on_next_stack(void (*function)(void))
{
    next_stack = (next_stack + 1) % STACKS;
    run_linked(function, tops[next_stack], records[next_stack]);
}

NOINLINE void inner_fiber(void)
{
    spin(2);
    sleep_ms(2);
    KEEP_FRAME();
}

NOINLINE void middle_fiber(void)
{
    run_on_next_stack(inner_fiber);
    KEEP_FRAME();
}

NOINLINE void outer_fiber(void)
{
    run_on_next_stack(middle_fiber);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (int i = 0; i < STACKS; i++) {
        char *stack = malloc(STACK_BYTES);
        records[i] = malloc(8192);
        CHECK(stack && records[i]);
        tops[i] = stack + STACK_BYTES;
    }
    if (strcmp(argv[1], "stub") == 0)
        start_by_stub(fiber_entry, tops[0]);
    if (strcmp(argv[1], "zero") == 0)
        start_by_zero(fiber_entry, tops[0]);
    if (strcmp(argv[1], "call") == 0)
        start_by_call(fiber_entry, tops[0]);
    for (int turn = 0; turn < 150; turn++)
        run_on_next_stack(outer_fiber);
    return 0;
}
