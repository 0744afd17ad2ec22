/* The preloaded library's way in and out of patched functions; arch/hooks.h has the plan. A compiler
 * may keep values in any register across a call to a function that it knows, so all are saved. The
 * C that is called from here uses no vector register, except through arch_call_saving. */
#include "arch/hooks.h"

    .macro function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
    .endm

    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm

    .macro save registers:vararg
    .irp register, \registers
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    .endm

    .macro restore registers:vararg
    .irp register, \registers
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    .endm

    .macro align_stack bytes, alignment
    save rbp
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $\bytes, %rsp
    and $-\alignment, %rsp
    .endm

    .macro unalign_stack
    mov %rbp, %rsp
    .cfi_def_cfa_register %rsp
    restore rbp
    .cfi_restore %rbp
    .endm

    .text

/* The trampoline has pushed rax, and put its own address there. This leaves the function's body and
 * the place to go to just below the stack pointer, where no signal handler writes. */
function arch_hook_entry
    .cfi_def_cfa_offset 16
    endbr64
    save rdi, rsi, rax, rax
    mov %rax, %rdi
    mov %rsp, %rsi
    call hook_enter_quickly
    restore rax, rdi
    test %rax, %rax
    jz 1f
    .cfi_remember_state
    add $TRAMPOLINE_BODY, %rdi
    mov %rdi, -56(%rsp)
    mov %rax, -64(%rsp)
    restore rsi, rdi, rax
    jmp *-88(%rsp)
    .cfi_restore_state
1:  mov %rdi, %rax
    save rdx, rcx, r8, r9, r10, r11
    lea TRAMPOLINE_BODY(%rax), %rdx
    save rdx
    mov TRAMPOLINE_KEY(%rax), %rdi
    lea 80(%rsp), %rsi
    align_stack 0, 16
    call hook_enter
    unalign_stack
    save rax
    add $16, %rsp
    .cfi_adjust_cfa_offset -16
    restore r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax
    jmp *-88(%rsp)
end arch_hook_entry

/* A stub has pushed the real return address. */
function arch_hook_exit
    save rax, rdi, rsi, rax, rax
    mov %rsp, %rdi
    call hook_exit_quickly
    restore rax, rdi
    test %rax, %rax
    jz 1f
    .cfi_remember_state
    restore rsi, rdi, rax
    ret
    .cfi_restore_state
1:  save rdx, rcx, r8, r9, r10, r11
    lea 72(%rsp), %rdi
    align_stack 0, 16
    call hook_exit
    unalign_stack
    restore r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax
    ret
end arch_hook_exit

function arch_call_saving
    align_stack 2688, 64 /* up to AVX-512 */
    .irp at, 512, 520, 528, 536, 544, 552, 560, 568
    movq $0, \at(%rsp)
    .endr
    mov $0xff, %eax
    xor %edx, %edx
    xsave64 (%rsp)
    mov %rdi, %rax
    mov %rsi, %rdi
    call *%rax
    mov $0xff, %eax
    xor %edx, %edx
    xrstor64 (%rsp)
    unalign_stack
    ret
end arch_call_saving

/* A sample holds only the stack that it was taken on, so to sprof this is a root. An event's stack
 * is taken in the program, whose private unwinder is given the twin's way back instead. */
    .macro call_on_stack name, is_root
function \name
    align_stack 0, 16
    mov %rcx, %rsp
    .if \is_root
    .cfi_undefined %rip
    .endif
    call *%rdx
    unalign_stack
    .cfi_offset %rip, -8
    ret
end \name
    .endm

    call_on_stack arch_call_on_stack, 1
    call_on_stack arch_call_on_stack_twin, 0

/* An empty function as it is once patched, to measure the hooks by. */
function arch_patched_nothing
    jmp 1f
    .p2align 4
1:  save rax
    lea 1b(%rip), %rax
    jmp arch_hook_entry
    .org 1b + TRAMPOLINE_BODY, 0xcc
    .cfi_adjust_cfa_offset -8
    ret
    .org 1b + TRAMPOLINE_KEY, 0xcc
    .quad 1
end arch_patched_nothing

/* The expressions start from the stub's address: DW_OP_breg16 0, DW_OP_const1s -32, DW_OP_and. */
#define STUB_START 0x80, 0, 0x09, 0xe0, 0x1a
/* The caller's stack pointer: rsp + 8 * ((rip - STUB_CALL) % 32 >= STUB_JUMP - STUB_CALL). */
#define CALLERS_SP 0x77, 0, 0x80, 0x80 - STUB_CALL, 0x4f, 0x1a, 0x30 + STUB_JUMP - STUB_CALL, \
                   0x2a, 0x33, 0x24, 0x22

    .p2align 5
function arch_stubs
    /* libgcc tells frames apart by their CFA, so this one's must not be its callee's. */
    .cfi_escape 0x0f, 13, CALLERS_SP, 0x23, 4
    .cfi_escape 0x16, 7, 11, CALLERS_SP
    /* The return address is what the stub's push reads: at its end, plus its displacement. */
    .cfi_escape 0x10, 16, 13, STUB_START, 0x23, STUB_JUMP, 0x12, 0x34, 0x1c, 0x94, 4, 0x22
    .set number, 0
    .rept STUB_COUNT
    add $8, %rsp
    call *-88(%rsp)
    push arch_returns + 8 * number(%rip)
    .byte 0xe9
    .long arch_hook_exit - . - 4
    .fill STUB_SIZE - STUB_JUMP - 5, 1, 0xcc
    .set number, number + 1
    .endr
end arch_stubs

    .bss
    .p2align 12
    .globl arch_returns
    .hidden arch_returns
arch_returns:
    .zero 8 * STUB_COUNT

    .section .note.GNU-stack, "", @progbits
