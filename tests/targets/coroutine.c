/* Spins in coroutines by turns; with an argument, half the time in a handler on sigaltstack. */
#include "target.h"

#include <signal.h>
#include <ucontext.h>

static ucontext_t home, contexts[8];

NOINLINE void handler(int number)
{
    spin(3 + 0 * number);
    KEEP_FRAME();
}

NOINLINE void coroutine_entry(int index)
{
    for (;;) {
        spin(3);
        raise(SIGURG);
        swapcontext(&contexts[index], &home);
    }
}

static void prepare(int index)
{
    getcontext(&contexts[index]);
    contexts[index].uc_stack = (stack_t){.ss_sp = malloc(1 << 20), .ss_size = 1 << 20};
    makecontext(&contexts[index], (void (*)(void))coroutine_entry, 1, index);
}

int main(int argc, char **argv)
{
    CHECK(argv && sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, NULL) == 0);
    if (argc > 1)
        sigaction(SIGURG, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    for (int index = 0; index < 8; index++)
        prepare(index);
    for (volatile int turn = 0; turn < 120; turn++)
        swapcontext(&home, &contexts[turn % 8]);
    return 0;
}
