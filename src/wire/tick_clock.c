#include "wire/tick_clock.h"

#include <fcntl.h>

#include "arch/ticks.h"
#include "base/clock.h"
#include "base/memory.h"

/* The rate is measured over at most this long, since a time daemon may slew the clock. */
#define LONGEST_BASE_NS (2 * SECOND)
#define SHORTEST_BASE_NS (20 * MICROSECOND)

static bool kernel_trusts_ticks(void)
{
    char name[32] = "";
    AUTO_CLOSE int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                             O_RDONLY | O_CLOEXEC);
    return read(fd, name, sizeof name - 1) > 0 && strcmp(name, ARCH_TICKS_CLOCK_SOURCE "\n") == 0;
}

/* The tightest of a few tries, since an interrupt may come between two readings. */
static void read_both(struct tick_clock *clock)
{
    uint64_t tightest = UINT64_MAX;
    for (int tries = 0; tries < 3; tries++) {
        uint64_t before = arch_ticks();
        uint64_t now_ns = clock_now_ns();
        uint64_t span = arch_ticks() - before;
        if (span < tightest) {
            tightest = span;
            clock->now_ticks = before + span / 2;
            clock->now_ns = now_ns;
        }
    }
}

void tick_clock_init(struct tick_clock *clock)
{
    *clock = (struct tick_clock){.uses_ticks = kernel_trusts_ticks(),
                                 .ns_per_tick = INT64_C(1) << TICK_FRACTION_BITS};
    if (clock->uses_ticks) {
        read_both(clock);
        clock->first_ticks = clock->now_ticks;
        clock->first_ns = clock->now_ns;
        while (clock_now_ns() < clock->first_ns + SHORTEST_BASE_NS)
            continue;
    }
    tick_clock_update(clock);
}

void tick_clock_update(struct tick_clock *clock)
{
    if (!clock->uses_ticks) {
        clock->now_ticks = clock->now_ns = clock_now_ns();
        return;
    }
    read_both(clock);
    uint64_t base_ns = clock->now_ns - clock->first_ns;
    uint64_t base_ticks = clock->now_ticks - clock->first_ticks;
    clock->ns_per_tick = (int64_t)(((__uint128_t)base_ns << TICK_FRACTION_BITS) / (base_ticks | 1));
    if (base_ns > LONGEST_BASE_NS) {
        clock->first_ns += base_ns / 2;
        clock->first_ticks += base_ticks / 2;
    }
}
