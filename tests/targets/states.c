/* Spends its time in one state or another. Usage: states faults | copies | loop | mixed */
#include "target.h"

#include <sys/mman.h>

enum {
    BLOCK_BYTES = 32 << 20
};

static char *map_block(void)
{
    char *block =
        mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(block != MAP_FAILED);
    madvise(block, BLOCK_BYTES, MADV_NOHUGEPAGE);
    return block;
}

NOINLINE void touch(volatile char *block)
{
    for (size_t at = 0; at < BLOCK_BYTES; at += 4096)
        block[at] = 1;
}

static void live(const char *name, void (*step)(void))
{
    char key[32];
    double start = wall_ms() - queued_ms();
    pthread_setname_np(pthread_self(), name);
    while (wall_ms() < start + 1000)
        step();
    snprintf(key, sizeof key, "%s.queued", name);
    tell(key, queued_ms());
    snprintf(key, sizeof key, "%s.cpu", name);
    tell(key, cpu_ms());
    tell(name, wall_ms() - start);
}

static void compute(void)
{
    spin(5);
}

static void doze(void)
{
    usleep(100);
}

static void alternate(void)
{
    spin(3);
    sleep_ms(7);
}

#define THREAD(step)                                                                               \
    static void *run_##step(void *unused)                                                          \
    {                                                                                              \
        live(#step, step);                                                                         \
        return unused;                                                                             \
    }
THREAD(compute)
THREAD(doze)
THREAD(alternate)

int main(int argc, char **argv)
{
    while (mode_is(argc, argv, "faults") && cpu_ms() < 600) {
        char *block = map_block();
        touch(block);
        munmap(block, BLOCK_BYTES);
    }
    /* A long fill looks to a stop much like a page fault. */
    for (char *block = map_block(); mode_is(argc, argv, "copies") && cpu_ms() < 600;) {
        memset(block, argc, 4 << 20);
        __asm__ volatile("" ::"r"(block) : "memory");
    }
    if (mode_is(argc, argv, "loop")) {
        struct rusage usage;
        tell("cpu", spin(800));
        tell("queued", queued_ms());
        getrusage(RUSAGE_SELF, &usage);
        tell("sleeps", (double)usage.ru_nvcsw);
    }
    if (mode_is(argc, argv, "mixed")) {
        pthread_t threads[] = {start_thread_on(run_compute, NULL), start_thread_on(run_doze, NULL),
                               start_thread_on(run_alternate, NULL)};
        for (size_t i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
    }
    tell_split();
    return 0;
}
