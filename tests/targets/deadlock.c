/* Deadlocks, and programs that only look like one. It tells its PID once all is in place. A line
 * of input makes it unlock a mutex that another thread holds. */
#include "target.h"

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t settings = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t all_hold;

static NOINLINE void *transfer(void *unused)
{
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&all_hold);
    pthread_mutex_lock(&journal);
    return unused;
}

static NOINLINE void *audit(void *unused)
{
    pthread_mutex_lock(&journal);
    pthread_barrier_wait(&all_hold);
    pthread_rwlock_rdlock(&settings);
    return unused;
}

static NOINLINE void *reload(void *has_limit)
{
    pthread_rwlock_wrlock(&settings);
    pthread_barrier_wait(&all_hold);
    if (has_limit)
        pthread_mutex_timedlock(&accounts, &(struct timespec){time(NULL) + 100, 0});
    else
        pthread_mutex_lock(&accounts);
    return NULL;
}

static NOINLINE void *bystander(void *unused)
{
    pthread_barrier_wait(&all_hold);
    pthread_mutex_lock(&accounts);
    return unused;
}

static NOINLINE void *relock(void *unused)
{
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&all_hold);
    pthread_mutex_lock(&accounts);
    sleep_ms(100000);
    return unused;
}

/* Each order has its turn, so that the findings of polls at different moments form cycles. */
static NOINLINE void *contend(void *unused)
{
    for (;;) {
        pthread_mutex_t *order[] = {&accounts, &journal, &accounts};
        for (int turn = 0; turn < 2; turn++) {
            for (int i = 0; i < 20; i++) {
                pthread_mutex_lock(order[turn]);
                pthread_mutex_lock(order[turn + 1]);
                usleep(20);
                pthread_mutex_unlock(order[turn]);
                pthread_mutex_unlock(order[turn + 1]);
            }
            pthread_barrier_wait(&all_hold);
        }
    }
    return unused;
}

int main(int argc, char **argv)
{
    int is_alone = mode_is(argc, argv, "self");
    int contends = mode_is(argc, argv, "contention");
    pthread_barrier_init(&all_hold, NULL, is_alone ? 2 : 5);
    if (contends) {
        for (int i = 0; i < 5; i++)
            start_thread_on(contend, NULL);
    } else if (is_alone) {
        start_thread_on(relock, NULL);
    } else {
        start_thread_on(transfer, NULL);
        start_thread_on(audit, NULL);
        start_thread_on(reload, mode_is(argc, argv, "timed") ? argv : NULL);
        start_thread_on(bystander, NULL);
    }
    if (!contends)
        pthread_barrier_wait(&all_hold);
    tell("pid", getpid());
    while (getchar() != EOF) {
        pthread_mutex_unlock(&accounts);
        tell("released", 1);
    }
    return 0;
}
