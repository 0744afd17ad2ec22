#include "engine/kernel_gauge.h"

#include <math.h>

#include "base/numbers.h"
#include "engine/batch.h"

enum {
    MEMORY_PERIODS = 32, /* the odds follow the kernel's share of so much CPU time */
    NEWBORN_PERIODS = 2,
};

bool kernel_gauge_is_newborn(const struct kernel_gauge *gauge, uint64_t period_ns)
{
    return gauge->cpu_ns < NEWBORN_PERIODS * period_ns;
}

void kernel_gauge_see_tick(struct kernel_gauge *gauge, uint64_t period_ns)
{
    gauge->unexplained_ns -= (int64_t)period_ns;
}

void kernel_gauge_update(struct kernel_gauge *gauge, uint64_t cpu_ns, uint64_t period_ns)
{
    int64_t memory_ns = MEMORY_PERIODS * (int64_t)period_ns;
    int64_t gained_ns = (int64_t)saturating_sub(cpu_ns, gauge->cpu_ns);
    gauge->cpu_ns = cpu_ns;
    gauge->unexplained_ns =
        clamp_i64(gauge->unexplained_ns + gained_ns, -CPU_TIME_LAG_NS, memory_ns);
    double share = (double)max_i64(gauge->unexplained_ns, 0) / (double)memory_ns;
    gauge->unexplained_ns -= (int64_t)(share * (double)min_i64(gained_ns, memory_ns));
    /* A small share needs more than its part of the stops, for enough of them to fall in it. And a
     * short life is mostly the kernel's work. */
    gauge->odds = kernel_gauge_is_newborn(gauge, period_ns) ? 1 : sqrt(share);
}
