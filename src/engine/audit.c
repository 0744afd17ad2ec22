#include "engine/audit.h"

#include <math.h>

#include "base/numbers.h"

void audit_add(struct audit *audit, const struct batch *batch)
{
    audit->cpu_ns += (uint64_t)batch->counted.cpu_ns;
    audit->system_ns += (uint64_t)batch->counted.system_ns;
    audit->shown_kernel_ns += (uint64_t)batch_sum_ns(batch, entry_is_in_kernel);
    if (batch_has_draws(batch))
        audit->moved_in_visits_ns += batch->moved_ns;
    else
        audit->moved_ns += batch->moved_ns;
}

void audit_add_notes(const struct audit *audit, const struct notes *notes)
{
    /* The kernel's own split is from a tick that may come only 100 times a second. */
    const double notable_points = 10;
    double tick_count = (double)audit->cpu_ns / (double)(10 * MILLISECOND);
    if (tick_count < 30)
        return;
    double noise_points = 4 * 50 / sqrt(tick_count);
    double counted = percent(audit->system_ns, audit->cpu_ns);
    double shown = percent(audit->shown_kernel_ns, audit->cpu_ns);
    if (fabs(shown - counted) > fmax(notable_points, noise_points))
        notes_add(notes,
                  "the samples put %.0f%% of the CPU time in the kernel, but the kernel itself "
                  "counts %.0f%%; the shares of system calls may be off by as much",
                  shown, counted);
    double moved = percent(audit->moved_ns, audit->cpu_ns);
    if (moved > notable_points)
        notes_add(notes,
                  "samples fell on system calls too often, so %.0f%% of the CPU time was moved to "
                  "user code, as the kernel counts it; short calls may still look too long. Let "
                  "sprof run on the program's CPUs",
                  moved);
    moved = percent(audit->moved_in_visits_ns, audit->cpu_ns);
    if (moved > notable_points)
        notes_add(notes,
                  "the scheduler often kept sprof waiting, so %.0f%% of the CPU time was moved to "
                  "user code, as the kernel counts it; code that runs just after a wait may still "
                  "look too short",
                  moved);
}
