/* Splits its time in ways that fool samplers. Usage: halves lockstep | kernel */
#include "target.h"

#include <fcntl.h>

#define UNTIL(name)                                                                                \
    NOINLINE void name(double end_ms)                                                              \
    {                                                                                              \
        while (wall_ms() < end_ms + __LINE__ * 1e-9)                                               \
            continue;                                                                              \
    }
UNTIL(first)
UNTIL(second)

NOINLINE double in_kernel(int fd)
{
    static char buffer[1 << 20];
    double start = cpu_ms();
    while (cpu_ms() - start < 20)
        CHECK(read(fd, buffer, sizeof buffer) > 0);
    return cpu_ms() - start;
}

int main(int argc, char **argv)
{
    double spent[2] = {0};
    /* Work that repeats every millisecond on the clock, like the samples. */
    for (int round = 0; mode_is(argc, argv, "lockstep") && round < 4000; round++) {
        double tick = (double)(long)wall_ms();
        double before = cpu_ms();
        first(tick + 0.3);
        double between = cpu_ms();
        second(tick + 1);
        spent[0] += between - before;
        spent[1] += cpu_ms() - between;
    }
    for (int round = 0, fd = open("/dev/zero", O_RDONLY);
         mode_is(argc, argv, "kernel") && round < 70; round++) {
        spent[0] += in_kernel(fd);
        spent[1] += spin(20);
    }
    tell("first", spent[0]);
    tell("second", spent[1]);
    return 0;
}
