/* Reads the clock for 1.5 s beside 1,000 sleeping threads, and prints the longest gap. */
#include "../targets/target.h"

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

int main(void)
{
    for (int i = 0; i < 1000; i++)
        start_thread_on(sleep_on, NULL);
    sleep_ms(100);
    tell("pid", getpid());
    double longest = 0;
    for (double start = wall_ms(), last = start; last - start < 1500;) {
        double now = wall_ms();
        longest = now - last > longest ? now - last : longest;
        last = now;
    }
    tell("longest", longest);
    return 0;
}
