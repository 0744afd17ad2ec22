/* Writes megabytes to a pipe with a slow reader, and counts the writes that end early. Then it
 * works in bursts that are shorter than sprof's watch for such writes. */
#include "target.h"

#include <sys/wait.h>

NOINLINE void burst(void)
{
    for (double start = wall_ms(); wall_ms() - start < 0.06;)
        continue;
}

int main(void)
{
    static char buffer[1 << 20];
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (fork() == 0) {
        close(ends[1]);
        while (read(ends[0], buffer, 1 << 14) > 0)
            continue;
        _exit(0);
    }
    int shortened = 0;
    for (int i = 0; i < 500; i++)
        shortened += write(ends[1], buffer, sizeof buffer) != sizeof buffer;
    close(ends[1]);
    wait(NULL);
    for (int i = 0; i < 3000; i++) {
        burst();
        usleep(100);
    }
    tell("shortened", shortened);
    return 0;
}
