/* A function for each kind of frame. None is ever run: the tests write down registers and stacks,
 * and find the labels in the symbol table. Labels are local, so they are not taken for functions. */
#ifdef DEBUG_FRAME
    .cfi_sections .debug_frame
#endif
#ifdef GO
    .section .go.buildinfo, "a"
    .byte 0
#endif
    .section .note.GNU-stack, "", @progbits
    .text

.macro begin name
    .type \name, @function
\name:
.endm

.macro end name
    .size \name, . - \name
.endm

.macro begin_cfi name
    begin \name
    .cfi_startproc
.endm

.macro end_cfi name
    .cfi_endproc
    end \name
.endm

.macro push_saved reg
    push \reg
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \reg, 0
.endm

begin_cfi root
    .cfi_undefined %rip
    call middle
root_return:
    hlt
end_cfi root

begin_cfi leaf
    ret
end_cfi leaf

begin_cfi middle
    push_saved %rbx
middle_body:
    call leaf
middle_return:
    .fill 8, 1, 0x90
middle_no_call:
    pop %rbx
    .cfi_adjust_cfa_offset -8
middle_popped:
    ret
end_cfi middle

/* Its return address is the first byte of the next function. */
begin_cfi never_returns
    push_saved %rbx
    call leaf
end_cfi never_returns

begin_cfi neighbour
    ret
end_cfi neighbour

begin_cfi two_exits
    push_saved %rbx
    jz first_exit_skipped
    pop %rbx
    .cfi_remember_state
    .cfi_def_cfa_offset 8
first_exit:
    ret
    .cfi_restore_state
first_exit_skipped:
    nop
second_exit:
    pop %rbx
    .cfi_def_cfa_offset 8
    ret
end_cfi two_exits

begin_cfi fixed_frame
    push_saved %rbp
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $16, %rsp
    call leaf
fixed_frame_return:
    hlt
end_cfi fixed_frame

begin_cfi varying_frame
    push_saved %rbp
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub %rdi, %rsp
    call leaf
varying_frame_return:
    hlt
end_cfi varying_frame

begin_cfi from_rbx
    push_saved %rbx
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    and $-64, %rsp
    call middle
from_rbx_return:
    hlt
end_cfi from_rbx

begin_cfi like_vfork
    pop %rdi
    .cfi_def_cfa_offset 0
    .cfi_register %rip, %rdi
return_in_rdi:
    syscall
end_cfi like_vfork

/* r11 plays the link register. */
begin link_register
    .cfi_startproc simple
    .cfi_return_column %r11
    .cfi_def_cfa %rsp, 0
    .cfi_same_value %r11
    jmp *%r11
end_cfi link_register

begin_cfi return_in_rbx
    .cfi_register %rip, %rbx
    call leaf
return_in_rbx_return:
    .cfi_def_cfa_offset 0
    call leaf
empty_frame_return:
    hlt
end_cfi return_in_rbx

begin_cfi return_in_r11
    .cfi_register %rip, %r11
    call leaf
return_in_r11_return:
    hlt
end_cfi return_in_r11

begin_cfi own_caller
    .cfi_same_value %rip
    hlt
end_cfi own_caller

begin_cfi expression
    .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8 /* the CFA is *(rsp + 8) + 8 */
    hlt
end_cfi expression

begin_cfi endless_expression
    .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff /* DW_OP_skip to itself */
    hlt
end_cfi endless_expression

/* One row of CFI covers the trampoline and the code before it. */
begin_cfi before_trampoline
    nop
trampoline:
    mov $15, %rax
    syscall
    hlt
end_cfi before_trampoline

begin_cfi fiber_start
    call *%r12
    hlt
end_cfi fiber_start

begin no_cfi
    push %rbx
no_cfi_pushed:
    sub $16, %rsp
    call leaf
no_cfi_return:
    add $16, %rsp
    pop %rbx
    ret
end no_cfi

begin clears_fp
    xor %ebp, %ebp
    call middle
clears_fp_return:
    hlt
end clears_fp

/* Its CFI does not mention the push. */
begin_cfi wrong_cfi
    push %rsi
wrong_cfi_pushed:
    pop %rax
    ret
end_cfi wrong_cfi

begin_cfi obscure
    .byte 0x06 /* no instruction */
obscure_end:
    hlt
end_cfi obscure

begin realigned
    push %rbx
    mov %rsp, %rbx
    and $-64, %rsp
    call leaf
realigned_return:
    mov %rbx, %rsp
    pop %rbx
    ret
end realigned

begin realigned_by_slot
    mov %rsp, %rax
    sub $16, %rsp
realigning:
    and $-64, %rsp
    mov %rax, 8(%rsp)
realigned_in_slot:
    mov 8(%rsp), %rsp
    ret
end realigned_by_slot

begin realigned_caller
    mov %rsp, %rax
    sub $16, %rsp
    and $-64, %rsp
    mov %rax, 8(%rsp)
    call leaf
realigned_caller_return:
    mov 8(%rsp), %rsp
    ret
end realigned_caller

/* No symbol tells where the first of these ends. */
    push %rbx
    call leaf
runs_off_return:
    xor %eax, %eax
    ret

begin borrows_fp
    xor %ebp, %ebp
borrowed_fp:
    jz 1f
    jmp *%rax
1:  push %rax
    ret
end borrows_fp

begin makes_fiber
    ret
exit_stub:
    xor %edi, %edi
    call leaf
    hlt
    call *%rbx
launch_return:
    ud2
end makes_fiber

begin like_clone
    syscall
after_clone:
    test %rax, %rax
    ret
end like_clone

begin switches_stack
    push %rbp
    mov %rsp, %rbp
    mov %rdi, %rsp
    call leaf
switches_stack_return:
    hlt
end switches_stack

begin switches_back
    sub $24, %rsp
    mov %rbp, 16(%rsp)
    lea 16(%rsp), %rbp
    mov %r12, %rsp
    mov 16(%rsp), %rbp
switched_back:
    add $24, %rsp
    ret
end switches_back

begin abandons_stack
    mov %rdi, %rsp
    call leaf
abandons_stack_return:
    hlt
end abandons_stack

begin not_understood
    .byte 0x06 /* no instruction */
past_understanding:
    hlt
end not_understood

    .globl entry
begin entry
    call middle
entry_return:
    hlt
end entry
