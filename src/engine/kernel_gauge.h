/* Beside a timer that is blind to the kernel: the odds with which a poll should stop a thread, to
 * learn where its kernel time goes. They follow the CPU time that the timer's ticks leave
 * unexplained, so a thread that stays in user code is not stopped. A zeroed gauge suits a new
 * thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct kernel_gauge {
    int64_t unexplained_ns;
    uint64_t cpu_ns; /* as last counted */
    double odds;     /* from 0 to 1 */
};

/* Whether the thread may yet end without a tick. */
bool kernel_gauge_is_newborn(const struct kernel_gauge *gauge, uint64_t period_ns);

void kernel_gauge_see_tick(struct kernel_gauge *gauge, uint64_t period_ns);

/* Takes in the thread's CPU time so far, and sets the odds. */
void kernel_gauge_update(struct kernel_gauge *gauge, uint64_t cpu_ns, uint64_t period_ns);
