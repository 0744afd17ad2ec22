/* Spins in an inlined call whose code is in pieces, so that DWARF gives it a list of ranges. */
#include "target.h"

static inline __attribute__((always_inline)) void inlined(int count)
{
    if (__builtin_expect(count > 5, 0))
        tell("count", count);
    spin(80); /* the inlined call */
    KEEP_FRAME();
}

NOINLINE void host(int count)
{
    inlined(count);
    tell("done", count);
    KEEP_FRAME();
}

/* Outside main, which gcc gives a section of its own, so that the unit is in one piece. */
int run(int count)
{
    if (count > 1) {
        tell("pid", getpid());
        CHECK(getchar() != EOF);
    }
    host(count);
    return 0;
}
