/* A library that does its work before main. */
#include "target.h"

static NOINLINE void early(void)
{
    KEEP_FRAME();
}

__attribute__((constructor)) static void load(void)
{
    for (int i = 0; i < 7; i++)
        early();
}
