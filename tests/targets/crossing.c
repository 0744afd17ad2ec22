/* Spans that a viewer could pair or nest wrongly. Given a path, it writes a trace of its own. */
#include "target.h"

#include <sprof/sprof.h>

/* Each stage begins before the last has ended, and all have the request's id. */
static void stages(void)
{
    static const char *const names[] = {"download", "decode", "store"};
    sprof_async_begin(names[0], 1);
    for (int stage = 1; stage < 3; stage++) {
        sleep_ms(1);
        sprof_async_begin(names[stage], 1);
        sleep_ms(1);
        sprof_async_end(names[stage - 1], 1);
    }
    sleep_ms(1);
    sprof_async_end(names[2], 1);
}

/* Too many overlap to fit on tracks, so they become async spans with made-up ids. */
static void given_spans(void)
{
    for (uint64_t id = 1; id <= 20; id++)
        sprof_async_begin("request", id);
    uint64_t start = sprof_timestamp();
    sleep_ms(1);
    for (uint64_t id = 1; id <= 20; id++)
        sprof_async_end("request", id);
    sleep_ms(1);
    for (int i = 0; i < 20; i++)
        sprof_complete("given", start, sprof_timestamp());
}

/* Their edges are as close together as the clock allows. */
static void tight_scopes(void)
{
    for (int i = 0; i < 500; i++) {
        SPROF_SCOPE("outer");
        SPROF_SCOPE("middle");
        SPROF_SCOPE("inner");
    }
}

/* Each begins as the last one ends. */
static void frames(void)
{
    for (int i = 0; i <= 1000; i++)
        sprof_frame("frame");
}

int main(int argc, char **argv)
{
    if (argc > 1)
        CHECK(sprof_trace_open("crossing", argv[1], 0) == SPROF_OK);
    stages();
    given_spans();
    tight_scopes();
    frames();
    sprof_object_create("Mesh", 0x1000, 5000);
    sprof_object_destroy(0x1000, 0);
    sprof_object_create("Texture", 0x1000, 5000);
    sprof_object_destroy(0x1000, 0);
    if (argc > 1)
        CHECK(sprof_trace_close() == SPROF_OK);
    return 0;
}
