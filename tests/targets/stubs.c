/* Spends its time in the vDSO, or in a PLT stub. Usage: stubs vdso | plt */
#include "target.h"

NOINLINE void read_clock(void)
{
    for (int i = 0; i < 10000; i++)
        wall_ms();
}

NOINLINE void call_through_stub(void)
{
    for (int i = 0; i < 100000; i++) {
        int value = i;
        __asm__ volatile("" : "+r"(value));
        value = abs(value);
        __asm__ volatile("" : "+r"(value));
    }
}

int main(int argc, char **argv)
{
    while (cpu_ms() < 400)
        (mode_is(argc, argv, "vdso") ? read_clock : call_through_stub)();
    return 0;
}
