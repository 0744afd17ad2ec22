/* Code for test_aarch64_walk.c to unwind through. It is never run. */
    .macro function name
    .type \name, %function
\name:
    .endm

    .macro end name
    .size \name, . - \name
    .endm

/* A frame as gcc lays it out, with the frame record at its bottom. */
    .macro open_frame bytes
    .cfi_startproc
    stp x29, x30, [sp, #-\bytes]!
    .cfi_def_cfa_offset \bytes
    .cfi_offset x29, -\bytes
    .cfi_offset x30, 8 - \bytes
    mov x29, sp
    .endm

    .macro close_frame bytes
    ldp x29, x30, [sp], #\bytes
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc
    .endm

    .text
    .globl entry
function entry
    b root
end entry

function root
    .cfi_startproc
    .cfi_undefined x30
    bl middle
root_return:
    bl twice
root_return_from_twice:
    bl wrapper
root_return_from_wrapper:
    bl stranger
root_return_from_stranger:
    bl roomy
root_return_from_roomy:
    blr x0
root_return_from_pointer:
    brk #0
    .cfi_endproc
end root

function leaf
    .cfi_startproc
    svc #0
leaf_waits:
    ret
    .cfi_endproc
end leaf

function middle
    open_frame 32
    bl leaf
middle_return:
    close_frame 32
end middle

function twice
    open_frame 16
    bl leaf
    bl leaf
    close_frame 16
end twice

function wrapper
    .cfi_startproc
    add x0, x0, #1
    b middle
    .cfi_endproc
end wrapper

function stranger
    open_frame 32
    bl twice
    close_frame 32
end stranger

/* As clang lays it out, with the record above the variables; and as clang 14 describes it. */
function roomy
    .cfi_startproc
    sub sp, sp, #48
roomy_has_room:
    stp x29, x30, [sp, #32]
    add x29, sp, #32
    .cfi_def_cfa x29, 16
    .cfi_offset x30, -8
    .cfi_offset x29, -16
    bl leaf
roomy_return:
    ldp x29, x30, [sp, #32]
roomy_has_reloaded:
    add sp, sp, #48
roomy_leaves:
    ret
    .cfi_endproc
end roomy

function signed
    .cfi_startproc
    hint #25 /* paciasp */
    .cfi_window_save
signed_in_register:
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    bl leaf
signed_return:
    brk #0
    .cfi_endproc
end signed

function no_cfi
    mov x12, #4112
    sub sp, sp, x12
    stp x29, x30, [sp]
    bl leaf
no_cfi_return:
    cbz x0, 1f
    ldp x29, x30, [sp]
    mov x12, #4112
    add sp, sp, x12
    ret
1:  bl leaf
no_cfi_never_returns:
end no_cfi

function follower
    ret
end follower

function veneer
    adrp x16, leaf
    add x16, x16, :lo12:leaf
veneer_jumps:
    br x16
end veneer

function plt_header
    stp x16, x30, [sp, #-16]!
plt_header_pushed:
    adrp x16, leaf
    ldr x17, [x16]
    add x16, x16, #0
    br x17
end plt_header

function trampoline
    mov x8, #139
    svc #0
end trampoline

function clone
    .cfi_startproc
    svc #0
clone_returns:
    cmp x0, #0
    ret
    .cfi_endproc
end clone

    .section .note.GNU-stack, "", %progbits
