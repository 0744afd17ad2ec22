/* Works lightly, then flat out, then lightly again, and says when. */
#include "target.h"

SPINNER(before)
SPINNER(during)
SPINNER(after)

static void work_lightly(double (*work)(double))
{
    for (double start = wall_ms(); wall_ms() - start < 750; sleep_ms(9))
        work(1);
}

int main(void)
{
    work_lightly(before);
    tell("during", during(1000));
    work_lightly(after);
    return 0;
}
