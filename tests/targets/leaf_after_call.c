/* Makes one huge call, and then computes in the same frame without calling anything; so the call's
 * return address stays on the stack. Usage: leaf_after_call getrandom|write */
#include "target.h"

#include <sys/random.h>

enum {
    SIZE = 30 << 20
};

static char buffer[SIZE];
static int ends[2];
static clockid_t main_clock;
static volatile int has_called, is_done;

static void *drain(void *unused)
{
    static char piece[1 << 14];
    while (read(ends[0], piece, sizeof piece) > 0)
        continue;
    return unused;
}

static void *keep_time(void *unused)
{
    while (!has_called)
        sleep_ms(1);
    for (double start = clock_ms(main_clock); clock_ms(main_clock) < start + 600;)
        sleep_ms(10);
    is_done = 1;
    return unused;
}

NOINLINE ssize_t call_and_compute(int writes)
{
    ssize_t moved = writes ? write(ends[1], buffer, SIZE) : getrandom(buffer, SIZE, 0);
    has_called = 1;
    while (!is_done)
        continue;
    return moved;
}

int main(int argc, char **argv)
{
    CHECK(pipe(ends) == 0 && pthread_getcpuclockid(pthread_self(), &main_clock) == 0);
    start_thread_on(drain, NULL);
    start_thread_on(keep_time, NULL);
    tell("short", call_and_compute(mode_is(argc, argv, "write")) != SIZE);
    return 0;
}
