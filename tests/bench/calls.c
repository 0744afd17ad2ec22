/* Ten million calls, two deep. It prints the nanoseconds that each took. */
#include <stdio.h>
#include <time.h>

enum {
    ROUNDS = 5000000
};

static volatile long sink;

__attribute__((noinline)) void inner(long value)
{
    sink = value;
}

__attribute__((noinline)) void outer(long value)
{
    inner(value);
    sink = 0;
}

int main(void)
{
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < ROUNDS; i++)
        outer(i);
    clock_gettime(CLOCK_MONOTONIC, &end);
    double ns = (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
    printf("call=%.2f\n", ns / (2 * ROUNDS));
    return 0;
}
