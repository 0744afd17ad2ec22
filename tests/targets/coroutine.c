/* Spins in two coroutines by turns. */
#include "target.h"

#include <ucontext.h>

static ucontext_t home, contexts[2];

NOINLINE void coroutine_entry(int index)
{
    for (;;) {
        spin(5);
        swapcontext(&contexts[index], &home);
    }
}

static void prepare(int index)
{
    getcontext(&contexts[index]);
    contexts[index].uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    makecontext(&contexts[index], (void (*)(void))coroutine_entry, 1, index);
}

int main(void)
{
    prepare(0);
    prepare(1);
    for (volatile int turn = 0; turn < 80; turn++)
        swapcontext(&home, &contexts[turn % 2]);
    return 0;
}
