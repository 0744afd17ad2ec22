/* Works for 3 ms and sleeps for 7, and measures both. Usage: waits [ROUNDS] */
#include "target.h"

NOINLINE double nap(void)
{
    double start = wall_ms();
    sleep_ms(7);
    return wall_ms() - start;
}

int main(int argc, char **argv)
{
    double running = 0;
    double waiting = 0;
    tell("pid", getpid());
    for (int round = 0; round < (int)number_argument(argc, argv, 1, 120); round++) {
        running += spin(3);
        waiting += nap();
    }
    tell("queued", queued_ms());
    tell("running", running);
    tell("waiting", waiting);
    return 0;
}
