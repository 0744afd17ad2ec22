/* Spins under a large stack. Usage: deep frames COUNT | big | untouched | late | threads */
#include "target.h"

NOINLINE int descend(int depth)
{
    volatile char frame[480];
    memset((char *)frame, depth, sizeof frame);
    if (depth > 1)
        descend(depth - 1);
    else
        spin(400);
    return frame[0];
}

NOINLINE int descend_lightly(int depth)
{
    if (depth > 1)
        descend_lightly(depth - 1);
    else
        spin(400);
    KEEP_FRAME();
    return depth;
}

NOINLINE int big(void)
{
    volatile char frame[1 << 20];
    for (size_t i = 0; i < sizeof frame; i += 512)
        frame[i] = 1;
    spin(400);
    return frame[0];
}

NOINLINE int untouched(void)
{
    volatile char frame[32 << 10];
    frame[0] = 1;
    spin(400);
    return frame[0];
}

NOINLINE void *briefly_big(void *unused)
{
    volatile char frame[100 << 10];
    memset((char *)frame, 0, sizeof frame);
    spin(5);
    return frame[0] ? NULL : unused;
}

int main(int argc, char **argv)
{
    int count = (int)number_argument(argc, argv, 2, 2000);
    if (mode_is(argc, argv, "late"))
        spin(400);
    if (mode_is(argc, argv, "threads"))
        for (int i = 0; i < 100; i++)
            pthread_join(start_thread_on(briefly_big, NULL), NULL);
    else if (mode_is(argc, argv, "big"))
        big();
    else if (mode_is(argc, argv, "untouched"))
        untouched();
    else if (count > 2000)
        descend_lightly(count);
    else
        descend(count);
    return 0;
}
