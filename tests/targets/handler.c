/* Spins in a signal handler. Usage: handler plain | nested | altstack */
#include "target.h"

#include <signal.h>

NOINLINE void inner_handler(int number)
{
    spin(400 + 0 * number);
    KEEP_FRAME();
}

NOINLINE void outer_handler(int number)
{
    raise(SIGUSR1 + 0 * number);
    KEEP_FRAME();
}

NOINLINE void interrupted(int number)
{
    raise(number);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    stack_t other = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    CHECK(sigaltstack(&other, NULL) == 0);
    int flags = mode_is(argc, argv, "altstack") ? SA_ONSTACK : 0;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = inner_handler, .sa_flags = flags}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = outer_handler}, NULL);
    interrupted(mode_is(argc, argv, "nested") ? SIGUSR2 : SIGUSR1);
    return 0;
}
