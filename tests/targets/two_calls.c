/* Spends its time in two system calls that can be cancelled. With an argument it has a second
 * thread, for which glibc takes another path to the kernel. */
#include "target.h"

#include <fcntl.h>
#include <sys/mman.h>

enum {
    CALLS_PER_CLOCK_READ = 500 /* SPINNER says why those are rare */
};

static char block[1 << 18];

static void *rest(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "threaded"))
        start_thread_on(rest, NULL);
    int file = memfd_create("file", 0);
    CHECK(file >= 0);
    while (cpu_ms() < 500)
        for (int i = 0; i < CALLS_PER_CLOCK_READ; i++)
            CHECK(pwrite(file, block, sizeof block, 0) == sizeof block);
    while (cpu_ms() < 1000)
        for (int i = 0; i < CALLS_PER_CLOCK_READ; i++)
            CHECK(lseek(file, 0, SEEK_SET) == 0 && read(file, block, sizeof block) == sizeof block);
    return 0;
}
