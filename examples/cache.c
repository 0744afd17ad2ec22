/* Three threads serve requests from a cache, and a fourth flushes it while it holds the lock.
 * Usage: cache [SECONDS] */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned long hits;

static void *serve(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&cache_mutex);
        hits++;
        pthread_mutex_unlock(&cache_mutex);
        for (volatile int i = 0; i < 200000; i++)
            continue;
    }
    return unused;
}

static void *flush(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&cache_mutex);
        usleep(90000); /* stands for a slow write */
        pthread_mutex_unlock(&cache_mutex);
        usleep(10000);
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    for (int i = 0; i < 4; i++)
        pthread_create(&thread, NULL, i ? serve : flush, NULL);
    sleep(argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1);
    return 0;
}
