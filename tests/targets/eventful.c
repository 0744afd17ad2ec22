/* Two threads that send events of every kind, spread over time. With an argument it sends only a
 * counter, too often for a page to hold, which has one spike. */
#include "target.h"

#include <sprof/sprof.h>

enum {
    ROUNDS = 12,
    DEPTH = 12,
    COUNTERS = 15,
    NARROW_SCOPES = 5,
    SPIKY_VALUES = 500000,
};

static NOINLINE void recurse(int depth)
{
    SPROF_FUNCTION();
    if (depth)
        recurse(depth - 1);
    else
        spin(1);
}

static void nest(int depth)
{
    char name[16];
    snprintf(name, sizeof name, "depth %d", depth);
    SPROF_SCOPE(name);
    if (depth + 1 < DEPTH)
        nest(depth + 1);
}

static NOINLINE void play_round(uint64_t id, int round)
{
    sprof_async_begin("request", id);
    sprof_object_create("Mesh", id, 5000 + 100 * id);
    recurse(round % 4);
    sprof_counter("level", (double)(id % 7) - 1.5);
    sprof_instant("halfway");
    sprof_exception("Error", round % 2 ? "odd" : "even");
    {
        SPROF_TASK(SPROF_CAT_IOREAD, "load", round % 2 ? "/a" : "/b");
        sprof_task_bytes(NULL, 100 + id);
    }
    {
        SPROF_TASK(SPROF_CAT_WAIT, "nap", "pillow");
        sleep_ms(3);
    }
    SPROF_TASK(SPROF_CAT_COMPUTE, "sum", "column");
    sprof_async_end("request", id);
    if (round % 3 == 2)
        sprof_object_destroy(id - 2, 0);
}

static void *work(void *unused)
{
    for (int round = 0; round < ROUNDS; round++)
        play_round(100 + (uint64_t)round, round);
    sprof_scope_begin("never ended");
    return unused;
}

/* They touch, and all have one length. */
static void send_narrow_scopes(void)
{
    const uint64_t length_ns = 30000;
    uint64_t start_ns = sprof_timestamp() - NARROW_SCOPES * length_ns;
    for (int i = 0; i < NARROW_SCOPES; i++, start_ns += length_ns) {
        char name[16];
        snprintf(name, sizeof name, "narrow %d", i);
        sprof_complete(name, start_ns, start_ns + length_ns);
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        for (int i = 0; i < SPIKY_VALUES; i++)
            sprof_counter("spiky", i == 345677 ? 9000 : i % 11);
        return 0;
    }
    sprof_set_stacks(1);
    pthread_t worker = start_thread_on(work, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        play_round(1 + (uint64_t)round, round);
        sprof_frame("tick");
    }
    pthread_join(worker, NULL);
    nest(0);
    send_narrow_scopes();
    for (int i = 0; i < COUNTERS; i++) {
        char name[24];
        snprintf(name, sizeof name, "counter %d", i);
        sprof_counter(name, i);
    }
    return 0;
}
