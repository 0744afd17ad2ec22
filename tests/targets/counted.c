/* Causes known numbers of page faults and of context switches. Usage: counted
 * faults|bursts|switches */
#include "target.h"

#include <sys/mman.h>

#define TOUCHER(name, pages)                                                                       \
    NOINLINE void name(void)                                                                       \
    {                                                                                              \
        size_t size = (pages) * (size_t)getpagesize();                                             \
        char *block = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);            \
        CHECK(block != MAP_FAILED);                                                                \
        madvise(block, size, MADV_NOHUGEPAGE);                                                     \
        for (size_t at = 0; at < size; at += (size_t)getpagesize())                                \
            ((volatile char *)block)[at] = 1;                                                      \
        CHECK(munmap(block, size) == 0);                                                           \
    }

TOUCHER(touch_many, 1500)
TOUCHER(touch_few, 500)

TOUCHER(trickle, 10)

NOINLINE void nap(void)
{
    for (int i = 0; i < 300; i++)
        sleep_ms(1);
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "switches")) {
        nap();
        return 0;
    }
    for (int i = 0; mode_is(argc, argv, "bursts") && i < 40; i++) {
        touch_many();
        for (int j = 0; j < 15; j++) {
            spin(1);
            trickle();
        }
    }
    for (int i = 0; mode_is(argc, argv, "faults") && i < 100; i++) {
        touch_many();
        touch_few();
    }
    spin(200);
    return 0;
}
