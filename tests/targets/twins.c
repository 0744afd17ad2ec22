/* Has two functions with the same code, for a linker to fold, and runs only one. */
#include "target.h"

#define TWIN(name)                                                                                 \
    NOINLINE void name(double ms)                                                                  \
    {                                                                                              \
        spin(ms);                                                                                  \
        KEEP_FRAME();                                                                              \
    }

TWIN(idle)
TWIN(working)

/* This is a second name by intent. */
void second_name(double ms) __attribute__((weak, alias("working")));

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "idle"))
        idle(1);
    working(100);
    return 0;
}
