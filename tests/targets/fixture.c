/* The program behind tests/fixtures/version-1.spr: a little of everything that the format holds. */
#include "target.h"

#include <sprof/sprof.h>

static inline __attribute__((always_inline)) void inlined(void)
{
    spin(200);
    KEEP_FRAME();
}

NOINLINE void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        inlined();
    KEEP_FRAME();
}

NOINLINE void *worker(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    spin(300);
    return unused;
}

int main(void)
{
    recurse(2);
    sprof_debug_string("halfway");
    pthread_join(start_thread_on(worker, NULL), NULL);
    sprof_debug_string("SAMPLING OFF");
    spin(50);
    sprof_debug_string("SAMPLING ON");
    sleep_ms(100);
    spin(100);
    return 0;
}
