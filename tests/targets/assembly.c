/* Spins in assembly whose CFI is unusual, missing or wrong. */
#include "target.h"

void in_scratch_register(long count);
void in_expression(long count);
void realigned(long count);
void realigned_by_slot(long count);
void wrong_cfi(long count, void (*pushed)(long));

#ifdef __aarch64__
__asm__(".text\n"
        ".type in_scratch_register, %function\n"
        "in_scratch_register: .cfi_startproc\n"
        "    mov x11, sp; .cfi_def_cfa_register x11\n"
        "    sub x9, x11, #256; and sp, x9, #-64\n"
        "1:  subs x0, x0, #1; b.ne 1b\n"
        "    mov sp, x11; .cfi_def_cfa_register sp\n"
        "    ret; .cfi_endproc\n"
        ".size in_scratch_register, .-in_scratch_register\n"
        ".type in_expression, %function\n"
        "in_expression: .cfi_startproc\n"
        "    mov x11, sp; .cfi_def_cfa_register x11\n"
        "    sub x9, x11, #256; and sp, x9, #-64; str x11, [sp, #8]\n"
        "    .cfi_escape 0x0f, 3, 0x8f, 8, 0x06\n" /* the CFA is *(sp + 8) */
        "    mov x11, #0\n"
        "1:  subs x0, x0, #1; b.ne 1b\n"
        "    ldr x11, [sp, #8]; mov sp, x11; .cfi_def_cfa sp, 0\n"
        "    ret; .cfi_endproc\n"
        ".size in_expression, .-in_expression\n"
        ".type realigned, %function\n"
        "realigned: stp x19, x29, [sp, #-16]!\n"
        "    mov x19, sp; sub x9, x19, #512; and sp, x9, #-256; mov x29, x0\n"
        "1:  subs x29, x29, #1; b.ne 1b\n"
        "    mov sp, x19; ldp x19, x29, [sp], #16; ret\n"
        ".size realigned, .-realigned\n"
        ".type realigned_by_slot, %function\n"
        "realigned_by_slot: stp x29, x30, [sp, #-16]!; mov x11, sp\n"
        "    sub x9, x11, #256; and sp, x9, #-64; str x11, [sp, #8]; mov x11, #0; mov x29, #0\n"
        "1:  subs x0, x0, #1; b.ne 1b\n"
        "    ldr x11, [sp, #8]; mov sp, x11; ldp x29, x30, [sp], #16; ret\n"
        ".size realigned_by_slot, .-realigned_by_slot\n"
        ".type wrong_cfi, %function\n"
        "wrong_cfi: .cfi_startproc\n"
        "    stp x1, x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -8\n"
        "    stp x1, x1, [sp, #-16]!; b 1f\n"
        "1:  subs x0, x0, #1; b.ne 1b\n"
        "    ldr x30, [sp, #24]; add sp, sp, #32; ret; .cfi_endproc\n"
        ".size wrong_cfi, .-wrong_cfi\n");
#else
__asm__(".text\n"
        ".type in_scratch_register, @function\n"
        "in_scratch_register: .cfi_startproc\n"
        "    mov %rsp, %r11; .cfi_def_cfa_register %r11\n"
        "    sub $256, %rsp; and $-64, %rsp\n"
        "1:  dec %rdi; jnz 1b\n"
        "    mov %r11, %rsp; .cfi_def_cfa_register %rsp\n"
        "    ret; .cfi_endproc\n"
        ".size in_scratch_register, .-in_scratch_register\n"
        ".type in_expression, @function\n"
        "in_expression: .cfi_startproc\n"
        "    mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
        "    sub $256, %rsp; and $-64, %rsp; mov %rax, 8(%rsp)\n"
        "    .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8\n" /* the CFA is *(rsp + 8) + 8 */
        "    xor %eax, %eax\n"
        "1:  dec %rdi; jnz 1b\n"
        "    mov 8(%rsp), %rsp; .cfi_def_cfa %rsp, 8\n"
        "    ret; .cfi_endproc\n"
        ".size in_expression, .-in_expression\n"
        ".type realigned, @function\n"
        "realigned: sub $24, %rsp; mov %rbx, (%rsp); mov %rbp, 8(%rsp)\n"
        "    mov %rsp, %rbx; sub $512, %rsp; and $-256, %rsp; mov %rdi, %rbp\n"
        "1:  dec %rbp; jnz 1b\n"
        "    mov %rbx, %rsp; mov (%rsp), %rbx; mov 8(%rsp), %rbp; add $24, %rsp; ret\n"
        ".size realigned, .-realigned\n"
        ".type realigned_by_slot, @function\n"
        "realigned_by_slot: push %rbp; mov %rsp, %rax\n"
        "    sub $256, %rsp; and $-64, %rsp; mov %rax, 8(%rsp); xor %eax, %eax; xor %ebp, %ebp\n"
        "1:  dec %rdi; jnz 1b\n"
        "    mov 8(%rsp), %rsp; pop %rbp; ret\n"
        ".size realigned_by_slot, .-realigned_by_slot\n"
        ".type wrong_cfi, @function\n"
        "wrong_cfi: .cfi_startproc\n"
        "    push %rsi; push %rsi\n"
        "1:  dec %rdi; jnz 1b\n"
        "    add $16, %rsp; ret; .cfi_endproc\n"
        ".size wrong_cfi, .-wrong_cfi\n");
#endif

int main(void)
{
    while (cpu_ms() < 700) {
        in_scratch_register(1000000);
        in_expression(1000000);
        realigned(1000000);
        realigned_by_slot(1000000);
        wrong_cfi(500000, NULL);
        wrong_cfi(500000, realigned); /* as if that had started a fiber */
    }
    return 0;
}
