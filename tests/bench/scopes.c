/* Times a scope beside what it is compared with, in interleaved rounds, and prints the medians in
 * nanoseconds. Usage: scopes THREADS [memory|stream] */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#include <sprof/sprof.h>

enum {
    ROUNDS = 9,
    CALLS = 1000000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static FILE *file;

static double now_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* The tracer that people write for themselves. It does not even flush. */
static void trace_by_fprintf(void)
{
    static __thread pid_t tid;
    tid = tid ? tid : (pid_t)syscall(SYS_gettid);
    long start = (long)now_ns(CLOCK_MONOTONIC) / 1000;
    long end = (long)now_ns(CLOCK_MONOTONIC) / 1000;
    pthread_mutex_lock(&lock);
    fprintf(file,
            "{\"cat\":\"function\",\"dur\":%ld,\"name\":\"%s\",\"ph\":\"X\",\"pid\":0,\"tid\":%d,"
            "\"ts\":%ld},\n",
            end - start, "a scope's name", tid, start);
    pthread_mutex_unlock(&lock);
}

#define LOOP(name, count, ...)                                                                     \
    static __attribute__((noinline)) int name(void)                                                \
    {                                                                                              \
        for (int i = 0; i < (count); i++) {                                                        \
            __VA_ARGS__;                                                                           \
            __asm__ volatile("" ::: "memory");                                                     \
        }                                                                                          \
        return count;                                                                              \
    }

LOOP(empty, CALLS, (void)0)
LOOP(scope, CALLS, SPROF_SCOPE("a scope's name"))
LOOP(ticks, CALLS, __asm__ volatile("" ::"r"(__rdtsc()), "r"(__rdtsc())))
LOOP(clocks, CALLS, now_ns(CLOCK_MONOTONIC), now_ns(CLOCK_MONOTONIC))
LOOP(printing, CALLS / 10, trace_by_fprintf())

static const struct {
    const char *name;
    int (*run)(void);
} loops[] = {{"empty", empty},
             {"scope", scope},
             {"ticks", ticks},
             {"clocks", clocks},
             {"fprintf", printing}};

enum {
    LOOPS = sizeof loops / sizeof *loops
};

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void *measure(void *prints)
{
    const clockid_t kinds[] = {CLOCK_MONOTONIC, CLOCK_THREAD_CPUTIME_ID};
    double times[2][LOOPS][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int loop = 0; loop < LOOPS; loop++) {
            pthread_barrier_wait(&barrier);
            double start[] = {now_ns(kinds[0]), now_ns(kinds[1])};
            int count = loops[loop].run();
            for (int kind = 0; kind < 2; kind++)
                times[kind][loop][round] = (now_ns(kinds[kind]) - start[kind]) / count;
        }
    }
    for (int kind = 0; prints && kind < 2; kind++) {
        for (int loop = 0; loop < LOOPS; loop++) {
            qsort(times[kind][loop], ROUNDS, sizeof(double), compare);
            printf("%s%s=%.2f\n", kind ? "cpu_" : "", loops[loop].name,
                   times[kind][loop][ROUNDS / 2]);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int threads = argc > 1 && strcmp(argv[1], "2") == 0 ? 2 : 1;
    file = tmpfile();
    if (argc > 2)
        sprof_trace_open("bench", "/dev/null", strcmp(argv[2], "memory") == 0);
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    pthread_t other = 0;
    if (threads == 2)
        pthread_create(&other, NULL, measure, NULL);
    measure(&threads);
    return threads == 2 ? pthread_join(other, NULL) : 0;
}
