/* Threads that each sleep once, for a little more than the milliseconds of the first argument. The
 * file shows no sign of threads, so `auto` starts it under perf. */
#include "target.h"

#include <dlfcn.h>

enum {
    SLEEPERS = 30,
    STEP_MS = 3, /* so that no one interrupt wakes them all */
};

static NOINLINE void *doze(void *ms)
{
    sleep_ms((long)ms);
    return NULL;
}

int main(int argc, char **argv)
{
    __typeof__(pthread_create) *create = dlsym(RTLD_DEFAULT, "pthread_create");
    CHECK(create);
    long ms = (long)number_argument(argc, argv, 1, 0);
    pthread_t threads[SLEEPERS];
    for (long i = 0; i < SLEEPERS; i++)
        CHECK(create(&threads[i], NULL, doze, (void *)(ms + i * STEP_MS)) == 0);
    for (int i = 0; i < SLEEPERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
