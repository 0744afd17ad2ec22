/* A thread works, only then names itself "late", and then works and sleeps again. */
#include "target.h"

static void *run(void *unused)
{
    spin(100);
    pthread_setname_np(pthread_self(), "late");
    spin(100);
    sleep_ms(500);
    return unused;
}

int main(void)
{
    return pthread_join(start_thread_on(run, NULL), NULL);
}
