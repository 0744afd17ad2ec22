/* Functions whose first bytes are hard to move, or must not be. Each is called ten times. */
#include "target.h"

#define FUNCTION(name, body)                                                                       \
    long name(long, long (*)(void));                                                               \
    __asm__(".text; .p2align 4; .globl " #name "; .type " #name ", @function\n" #name              \
            ": .cfi_startproc\n" body "\n.cfi_endproc; .size " #name ", . - " #name                \
            "; .p2align 4")

long seven = 7;

long get_seven(void)
{
    return seven;
}

FUNCTION(loads, "mov seven(%rip), %rax; ret");
FUNCTION(compares, "cmpq $7, seven(%rip); sete %al; movzbl %al, %eax; imul $7, %eax; ret");
FUNCTION(branches, "test %edi, %edi; jne 1f; mov $1, %eax; ret; 1: mov $7, %eax; ret");
FUNCTION(calls, "push %rbx; .cfi_adjust_cfa_offset 8; call get_seven; pop %rbx;"
                ".cfi_adjust_cfa_offset -8; ret");
FUNCTION(jumps, "jmp loads");
FUNCTION(marked, "endbr64; mov $7, %eax; ret");
FUNCTION(padded, "mov %edi, %eax; ret");
FUNCTION(keeps_registers,
         "mov $3, %r11d; mov $4, %r10d; movq %r10, %xmm9; call loads; movq %xmm9, %rax;"
         "add %r11, %rax; ret");
FUNCTION(loops_at_entry, "1: dec %edi; jg 1b; mov $7, %eax; ret");
FUNCTION(loops_inside, "xor %eax, %eax; 1: inc %eax; dec %edi; jg 1b; ret");
FUNCTION(calls_pointer, "push %rbx; .cfi_adjust_cfa_offset 8; call *%rsi; pop %rbx;"
                        ".cfi_adjust_cfa_offset -8; ret");
FUNCTION(is_entered, "nop; side_door: mov $7, %eax; ret");
FUNCTION(enters, "nop; nop; nop; nop; nop; jmp side_door");
FUNCTION(switches, "nop; 1: dec %edi; nop; nop; jle 2f; lea 3f(%rip), %rcx; movslq (%rcx), %rax;"
                   "add %rcx, %rax; jmp *%rax; 2: mov $7, %eax; ret;"
                   ".section .rodata; .p2align 2; 3: .long 1b - 3b; .text");

int main(void)
{
    long (*const functions[])(long, long (*)(void)) = {
        loads,           compares,       branches,     calls,         jumps,      marked, padded,
        keeps_registers, loops_at_entry, loops_inside, calls_pointer, is_entered, enters, switches};
    for (size_t i = 0; i < 10 * sizeof functions / sizeof *functions; i++)
        CHECK(functions[i / 10](7, get_seven) == 7);
    return 0;
}
