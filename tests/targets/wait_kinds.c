/* One thread holds a lock and works, while others wait in different ways. */
#include "target.h"

#include <poll.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

NOINLINE void *on_lock(void *unused)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return unused;
}

NOINLINE void *on_condition(void *unused)
{
    static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&guard);
    pthread_cond_wait(&never, &guard);
    return unused;
}

NOINLINE void *on_poll(void *unused)
{
    CHECK(poll(NULL, 0, -1) == 0);
    return unused;
}

int main(void)
{
    pthread_mutex_lock(&lock);
    pthread_t waiter = start_thread_on(on_lock, NULL);
    start_thread_on(on_condition, NULL);
    start_thread_on(on_poll, NULL);
    double start = wall_ms();
    spin(400);
    tell("held", wall_ms() - start);
    pthread_mutex_unlock(&lock);
    pthread_join(waiter, NULL);
    return 0;
}
