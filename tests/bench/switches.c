/* Two threads on one CPU pass a byte back and forth, with work between that makes it about 100,000
 * switches a second. Prints the time for 200,000. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    TURNS = 100000,
    WORK_NS = 8000,
};

struct player {
    int in, out;
};

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void *play(void *argument)
{
    const struct player *player = argument;
    char ball;
    for (int turn = 0; turn < TURNS; turn++) {
        if (read(player->in, &ball, 1) != 1)
            exit(1);
        for (double end = now_ns() + WORK_NS; now_ns() < end;)
            continue;
        if (write(player->out, &ball, 1) != 1)
            exit(1);
    }
    return NULL;
}

int main(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(0, &one);
    int there[2];
    int back[2];
    if (sched_setaffinity(0, sizeof one, &one) != 0 || pipe(there) != 0 || pipe(back) != 0 ||
        write(there[1], "", 1) != 1)
        return 1;
    pthread_t other;
    double start = now_ns();
    pthread_create(&other, NULL, play, &(struct player){back[0], there[1]});
    play(&(struct player){there[0], back[1]});
    pthread_join(other, NULL);
    printf("took %.0f\n", now_ns() - start);
    return 0;
}
