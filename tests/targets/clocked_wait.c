/* Waits with sem_clockwait, which came with glibc 2.30, and tells whether a probe finds it. */
#include "target.h"

#include <dlfcn.h>
#include <semaphore.h>

int main(void)
{
    tell("found", dlsym(RTLD_DEFAULT, "sem_clockwait") != NULL);
#if __GLIBC_PREREQ(2, 30)
    sem_t never;
    struct timespec until;
    CHECK(sem_init(&never, 0, 0) == 0 && clock_gettime(CLOCK_MONOTONIC, &until) == 0);
    until.tv_sec++;
    CHECK(sem_clockwait(&never, CLOCK_MONOTONIC, &until) < 0 && errno == ETIMEDOUT);
#endif
    return 0;
}
