/* Two processes hand a byte back and forth, and each works for some microseconds in its turn.
 * Usage: relay MILLISECONDS [MICROSECONDS_OF_WORK] */
#include "target.h"

#include <sys/wait.h>

NOINLINE void work(double ms)
{
    for (double until = wall_ms() + ms; wall_ms() < until;)
        for (int i = 0; i < 3000; i++)
            __asm__ volatile("");
}

int main(int argc, char **argv)
{
    double until = wall_ms() + number_argument(argc, argv, 1, 1000);
    double work_ms = number_argument(argc, argv, 2, 20) / 1000;
    int there[2];
    int back[2];
    CHECK(pipe(there) == 0 && pipe(back) == 0);
    pid_t child = fork();
    int from = child ? back[0] : there[0];
    int to = child ? there[1] : back[1];
    close(child ? back[1] : there[1]);
    char baton = 0;
    if (child) {
        tell("pid", getpid());
        CHECK(write(to, &baton, 1) == 1);
    }
    while (read(from, &baton, 1) == 1 && (!child || wall_ms() < until)) {
        work(work_ms);
        CHECK(write(to, &baton, 1) == 1);
    }
    close(to);
    if (child) {
        CHECK(wait(NULL) == child);
        tell_split();
    }
    return 0;
}
