/* Spins under a plain chain of calls, to be built in many ways. */
#include "target.h"

#ifndef SPIN_MS
#define SPIN_MS 300
#endif

static inline __attribute__((always_inline)) void inlined(void)
{
    spin(SPIN_MS); /* the inlined call */
    KEEP_FRAME();
}

NOINLINE void inner(void)
{
    inlined();
}

NOINLINE void outer(int size)
{
    volatile char varying[size];
    varying[0] = 0;
    inner();
    CHECK(varying[0] == 0);
}

int main(int argc, char **argv)
{
    /* With an argument, it waits for a line first. */
    if (argc > 1 && argv[1][0]) {
        tell("pid", getpid());
        CHECK(getchar() != EOF);
    }
    outer(argc * 100);
    return 0;
}
