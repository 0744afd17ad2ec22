/* Is slow for one known cause. Usage: causes loop | allocation | frames */
#include "target.h"

#include <sprof/sprof.h>

SPINNER(draw)
SPINNER(load_level)

NOINLINE void solve(void)
{
    while (cpu_ms() < 400)
        for (volatile int i = 0; i < 2000000; i++) /* the hot line */
            continue;
}

NOINLINE void build_list(void)
{
    static void *volatile blocks[1000];
    while (cpu_ms() < 400) {
        for (size_t i = 0; i < 100000; i++) {
            free(blocks[i % 1000]);
            blocks[i % 1000] = malloc(1 + i * 7919 % 3000);
        }
    }
}

NOINLINE void await_input(void)
{
    sleep_ms(150);
    KEEP_FRAME();
}

/* Of 12 frames, the fifth loads a level and the ninth waits. */
NOINLINE void play(void)
{
    sprof_frame("screen");
    for (int frame = 1; frame <= 12; frame++) {
        sprof_task_begin(SPROF_CAT_FUNCTION, "update", NULL);
        if (frame == 5)
            tell("loading", load_level(300));
        sprof_task_end();
        if (frame == 9)
            await_input();
        draw(10);
        sprof_frame("screen");
    }
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "loop"))
        solve();
    if (mode_is(argc, argv, "allocation"))
        build_list();
    if (mode_is(argc, argv, "frames"))
        play();
    return 0;
}
