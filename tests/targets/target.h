/* What the target programs share. Each passes alone and under sprof, and prints what it measured
 * of itself as NAME=VALUE lines. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", __FILE__, __LINE__, #condition,      \
                    errno);                                                                        \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

#define NOINLINE __attribute__((noinline, unused))

/* After a call, so that it is not turned into a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static inline double clock_ms(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static inline double cpu_ms(void)
{
    return clock_ms(CLOCK_THREAD_CPUTIME_ID);
}

static inline double wall_ms(void)
{
    return clock_ms(CLOCK_MONOTONIC);
}

/* How long this thread has been queued for a CPU, which is neither running nor waiting. */
static inline double queued_ms(void)
{
    char line[100];
    FILE *counts = fopen("/proc/thread-self/schedstat", "r");
    CHECK(counts && fgets(line, sizeof line, counts));
    fclose(counts);
    return strtod(strchr(line, ' '), NULL) / 1e6;
}

/* Defines a hot function that uses `ms` of CPU time, and gives how much it really used. The line
 * number keeps the compiler from merging two of them.
 *
 * It reads its CPU clock only once it could be done. That system call invites the scheduler to run
 * whoever is waiting, so ptrace would find the thread there far too often. */
#define SPINNER(name)                                                                              \
    NOINLINE double name(double ms)                                                                \
    {                                                                                              \
        double start = cpu_ms();                                                                   \
        double used = 0;                                                                           \
        do {                                                                                       \
            double until = wall_ms() + ms - used;                                                  \
            do                                                                                     \
                for (unsigned i = 0; i < 200000 + __LINE__; i++)                                   \
                    __asm__ volatile("");                                                          \
            while (wall_ms() < until);                                                             \
            used = cpu_ms() - start;                                                               \
        } while (used < ms);                                                                       \
        return used;                                                                               \
    }

static SPINNER(spin)

    static inline void sleep_ms(long ms)
{
    struct timespec time = {ms / 1000, ms % 1000 * 1000000};
    CHECK(nanosleep(&time, NULL) == 0);
}

/* When a thread that is to live for 0.1 ms on average should end. Lives of one length would fall
 * into step with a timer. */
static inline double end_of_brief_life_ms(void)
{
    return wall_ms() + 0.05 + 0.1 * drand48();
}

static inline double number_argument(int argc, char **argv, int index, double otherwise)
{
    return index < argc ? strtod(argv[index], NULL) : otherwise;
}

static inline int mode_is(int argc, char **argv, const char *mode)
{
    return argc > 1 && strcmp(argv[1], mode) == 0;
}

static inline void tell(const char *name, double value)
{
    printf("%s=%.3f\n", name, value);
    fflush(stdout);
}

/* The kernel's split of the CPU time of this process, and of the children that it has reaped. */
static inline void tell_split(void)
{
    struct rusage own;
    struct rusage children;
    CHECK(getrusage(RUSAGE_SELF, &own) == 0 && getrusage(RUSAGE_CHILDREN, &children) == 0);
    timeradd(&own.ru_utime, &children.ru_utime, &own.ru_utime);
    timeradd(&own.ru_stime, &children.ru_stime, &own.ru_stime);
    tell("user", (double)own.ru_utime.tv_sec * 1e3 + (double)own.ru_utime.tv_usec / 1e3);
    tell("system", (double)own.ru_stime.tv_sec * 1e3 + (double)own.ru_stime.tv_usec / 1e3);
}

static inline pthread_t start_thread_on(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    CHECK(pthread_create(&thread, &small, run, argument) == 0);
    return thread;
}
