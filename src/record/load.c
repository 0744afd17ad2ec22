#include "record/load.h"

#include <sched.h>

#include "base/clock.h"
#include "base/numbers.h"

uint64_t load_count_cpu(struct tasks *tasks)
{
    uint64_t resident_bytes = 0;
    vec_each(process, &tasks->processes)
        resident_bytes += tasks_count_cpu(tasks, *process);
    return resident_bytes;
}

/* Idle time is measured exactly, while busy time is only sampled at the kernel's tick. */
static uint64_t read_idle_ns(void)
{
    enum {
        IDLE = 3,
        IOWAIT = 4
    };
    char text[256];
    if (!procfs_read(text, sizeof text, "stat"))
        return 0;
    char *at = text + strcspn(text, " ");
    uint64_t ticks[IOWAIT + 1];
    for (size_t i = 0; i < COUNT_OF(ticks); i++)
        ticks[i] = strtoull(at, &at, 10);
    return (ticks[IDLE] + ticks[IOWAIT]) * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

struct load load_measure(struct load_meter *meter, const struct tasks *tasks, pid_t program,
                         uint64_t now_ns)
{
    struct load_meter before = *meter;
    cpu_set_t allowed;
    *meter = (struct load_meter){now_ns, tasks->cpu_ns, read_idle_ns(), before.allowed_cpus};
    if (sched_getaffinity(program, sizeof allowed, &allowed) == 0)
        meter->allowed_cpus = CPU_COUNT(&allowed);
    uint64_t program_room_ns = (now_ns - before.time_ns) * (uint64_t)meter->allowed_cpus;
    uint64_t system_room_ns = (now_ns - before.time_ns) * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    return (struct load){
        percent(min_u64(meter->program_cpu_ns - before.program_cpu_ns, program_room_ns),
                program_room_ns),
        percent(saturating_sub(system_room_ns, saturating_sub(meter->idle_ns, before.idle_ns)),
                system_room_ns),
    };
}
