/* Busy threads named busy-N beside idle ones. Usage: crowd BUSY IDLE MILLISECONDS
 * Busy thread N works for N times MILLISECONDS; the main thread is the first. */
#include "target.h"

static double unit_ms;

SPINNER(main_work)
SPINNER(other_work)

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void *busy(void *number)
{
    char name[16];
    snprintf(name, sizeof name, "busy-%d", (int)(long)number);
    pthread_setname_np(pthread_self(), name);
    tell(name, other_work(unit_ms * (double)(long)number));
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[64];
    long busy_count = (long)number_argument(argc, argv, 1, 2);
    unit_ms = number_argument(argc, argv, 3, 200);
    for (int i = 0; i < (int)number_argument(argc, argv, 2, 0); i++)
        start_thread_on(idle, NULL);
    tell("pid", getpid());
    for (long number = 2; number <= busy_count; number++)
        threads[number] = start_thread_on(busy, (void *)number);
    tell("main", main_work(unit_ms));
    for (long number = 2; number <= busy_count; number++)
        pthread_join(threads[number], NULL);
    return 0;
}
