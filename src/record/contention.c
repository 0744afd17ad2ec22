#include "record/contention.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "spr/format.h"

#define NOTABLE_NS (50 * MILLISECOND)
#define NOTABLE_PERCENT 20.0 /* of the time for which threads wanted a CPU */

void contention_start(struct contention *contention, pid_t program, uint64_t now_ns)
{
    contention_deinit(contention);
    contention->start_ns = now_ns;
    procfs_idle_times(&contention->idle_ns);
    if (cpu_quota_find(&contention->quota, program))
        contention->throttled_ns = cpu_quota_throttled_ns(&contention->quota);
}

void contention_deinit(struct contention *contention)
{
    vec_deinit(&contention->idle_ns);
    cpu_quota_deinit(&contention->quota);
    *contention = (struct contention){0};
}

/* What was not idle counts, so also what a hypervisor took. */
static uint64_t busy_since_start_ns(const struct contention *contention, const cpu_set_t *cpus,
                                    uint64_t elapsed_ns)
{
    time_list idle_ns = {0};
    procfs_idle_times(&idle_ns);
    uint64_t busy_ns = 0;
    for (size_t cpu = 0; cpu < min_u64(idle_ns.count, contention->idle_ns.count); cpu++)
        if (CPU_ISSET(cpu, cpus))
            busy_ns += saturating_sub(
                elapsed_ns, saturating_sub(idle_ns.items[cpu], contention->idle_ns.items[cpu]));
    vec_deinit(&idle_ns);
    return busy_ns;
}

static char *find_cause(const struct contention *contention, const struct cpu_demand *demand,
                        uint64_t elapsed_ns)
{
    const struct cpu_quota *quota = &contention->quota;
    uint64_t throttled_ns = saturating_sub(cpu_quota_throttled_ns(quota), contention->throttled_ns);
    /* The kernel counts that once for each CPU, however many threads it held back there. */
    if (throttled_ns > min_u64(demand->runnable_ns / 2, elapsed_ns / 5))
        return easprintf("a quota is the cause, not the program: its cgroup, %s, may use %.3g CPUs",
                         quota->folder, quota->cpus);
    int cpu_count = CPU_COUNT(&demand->cpus);
    const char *cpus = cpu_count == 1 ? "CPU" : "CPUs";
    uint64_t others_ns = saturating_sub(busy_since_start_ns(contention, &demand->cpus, elapsed_ns),
                                        demand->cpu_ns + demand->profiler_cpu_ns);
    if (others_ns > min_u64(demand->runnable_ns / 2, demand->cpu_ns / 2))
        return easprintf("the machine is the cause, not the program: other processes took %.0f%% "
                         "of its %d %s",
                         percent(others_ns, elapsed_ns * (uint64_t)cpu_count), cpu_count, cpus);
    if (demand->profiler_cpu_ns > demand->runnable_ns / 2)
        return estrdup(
            "much of that is sprof's own use of the CPU, to take samples and to find names");
    return easprintf("they were mostly behind each other, on the program's %d %s", cpu_count, cpus);
}

void contention_explain(const struct contention *contention, const struct cpu_demand *demand,
                        uint64_t now_ns, const struct notes *notes)
{
    if (demand->runnable_ns < NOTABLE_NS ||
        percent(demand->runnable_ns, demand->runnable_ns + demand->sampled_cpu_ns) <
            NOTABLE_PERCENT)
        return;
    AUTO_FREE char *cause = find_cause(contention, demand, now_ns - contention->start_ns);
    notes_add(notes, "threads waited %s" SPR_QUEUED_BECAUSE "%s",
              text_duration(demand->runnable_ns).text, cause);
}
