/* Draws 60 frames, and loads a level in the middle of one. */
#include <sprof/sprof.h>

__attribute__((noinline)) static void load_level(void)
{
    SPROF_FUNCTION();
    for (volatile long i = 0; i < 200000000; i++)
        continue;
}

__attribute__((noinline)) static void draw(void)
{
    for (volatile long i = 0; i < 4000000; i++)
        continue;
}

int main(void)
{
    for (int frame = 0; frame < 60; frame++) {
        if (frame == 40)
            load_level();
        draw();
        sprof_frame("screen");
    }
    return 0;
}
