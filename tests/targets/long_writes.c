/* Writes megabytes to a pipe with a slow reader, and counts the writes that end early. */
#include "target.h"

#include <sys/wait.h>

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
    tell("shortened", shortened);
    return 0;
}
