/* Makes small allocations at known sites, and tells the calls and bytes of each. Usage: allocates
 * [ROUNDS [kill]] */
#include "target.h"

#include <signal.h>

enum {
    KEPT = 3000,
    HELD = 20000,
    HELD_SIZE = 1000,
};

struct tally {
    unsigned long calls, bytes;
};

static struct tally tallies[6];
static void *volatile sink;
static long rounds = 200000;

static inline __attribute__((always_inline)) void *take(int site, size_t size)
{
    tallies[site].calls++;
    tallies[site].bytes += size;
    sink = malloc(size);
    return sink;
}

static NOINLINE void busy(void)
{
    free(take(0, 24));
}

static NOINLINE void varied(long round)
{
    free(take(1, 1 + (size_t)round * 7919 % 3000));
}

static NOINLINE void rare(void)
{
    free(take(2, 200));
}

static NOINLINE void kept(void)
{
    take(3, 400);
}

/* The heap is at its largest here. */
static NOINLINE void held(void)
{
    static void *blocks[HELD];
    for (int i = 0; i < HELD; i++)
        blocks[i] = take(4, HELD_SIZE);
    for (int i = 0; i < HELD; i++)
        free(blocks[i]);
}

static NOINLINE void *other_thread(void *unused)
{
    for (long round = 0; round < rounds / 2; round++)
        free(take(5, 64));
    return unused;
}

/* Two stacks that are alike in their five innermost frames. */
static NOINLINE void nest(int depth, size_t size) /* NOLINT(misc-no-recursion) */
{
    if (depth) {
        nest(depth - 1, size);
        KEEP_FRAME();
        return;
    }
    sink = malloc(size);
    free(sink);
}

static NOINLINE void left_way(void)
{
    nest(4, 50000);
    KEEP_FRAME();
}

static NOINLINE void right_way(void)
{
    nest(4, 60000);
    KEEP_FRAME();
}

int main(int count, char **arguments)
{
    if (count > 1)
        rounds = strtol(arguments[1], NULL, 10);
    double start = wall_ms();
    held();
    pthread_t thread;
    pthread_create(&thread, NULL, other_thread, NULL);
    pthread_join(thread, NULL);
    for (long round = 0; round < rounds; round++) {
        busy();
        if (round % 2)
            varied(round);
        if (round % 1000 == 0)
            rare();
    }
    for (int i = 0; i < KEPT; i++)
        kept();
    left_way();
    right_way();
    static const char *const names[] = {"busy", "varied", "rare", "kept", "held", "other_thread"};
    for (int i = 0; i < 6; i++)
        printf("%s_calls=%lu.0\n%s_bytes=%lu.0\n", names[i], tallies[i].calls, names[i],
               tallies[i].bytes);
    tell("elapsed_ms", wall_ms() - start);
    fflush(stdout);
    if (count > 2)
        raise(SIGKILL);
    return 0;
}
