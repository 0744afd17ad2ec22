/* What the preloaded library cannot say in C, on arm64. */
#include "arch/hooks.h"

#define JMP_BUF_BYTES 320 /* rounded up for the stack */
#define JMP_BUF_LINK 88
#define JMP_BUF_SP 104

    .macro function name
    .globl \name
    .hidden \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
    hint #34 /* bti c */
    .endm

    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm

    .macro open_frame
    stp x29, x30, [sp, #-32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    .cfi_def_cfa_register x29
    .endm

    .macro close_frame
    mov sp, x29
    .cfi_def_cfa_register sp
    .cfi_offset x30, -24
    ldp x29, x30, [sp], #32
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    ret
    .endm

    .text

/* Only functions are hooked that expect a call, so there is nothing to save. */
function arch_call_saving
    mov x16, x0
    mov x0, x1
    br x16
end arch_call_saving

/* To sprof this is a root, since a sample holds one stack. The program's private unwinder is given
 * the twin's way back instead. */
    .macro call_on_stack name, is_root
function \name
    open_frame
    mov sp, x3
    .if \is_root
    .cfi_undefined x30
    .endif
    blr x2
    close_frame
end \name
    .endm

    call_on_stack arch_call_on_stack, 1
    call_on_stack arch_call_on_stack_twin, 0

/* glibc scrambles the stack pointer and the return address by an exclusive or with a secret. A
 * setjmp made here, where both are known, gives that away, and shows that glibc still does it so. */
function arch_jump_target_sp
    open_frame
    str x0, [x29, #16]
    sub sp, sp, #JMP_BUF_BYTES
    mov x0, sp
    bl _setjmp
1:  ldr x1, [sp, #JMP_BUF_SP]
    mov x2, sp
    eor x1, x1, x2 /* the secret */
    ldr x0, [x29, #16]
    ldr x0, [x0, #JMP_BUF_SP]
    eor x0, x0, x1
    ldr x2, [sp, #JMP_BUF_LINK]
    eor x2, x2, x1
    adr x3, 1b
    cmp x2, x3
    csel x0, x0, xzr, eq
    close_frame
end arch_jump_target_sp

    .section .note.GNU-stack, "", %progbits
