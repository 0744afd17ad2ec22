/* Spins in assembly whose CFA is in a scratch register, and in some where it is an expression. */
#include "target.h"

void in_scratch_register(long count);
void in_expression(long count);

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
        ".size in_expression, .-in_expression\n");

int main(void)
{
    while (cpu_ms() < 400) {
        in_scratch_register(1000000);
        in_expression(1000000);
    }
    return 0;
}
