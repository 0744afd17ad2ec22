#include "record/load.h"

#include "base/clock.h"
#include "base/numbers.h"

uint64_t load_count_cpu(struct tasks *tasks)
{
    uint64_t resident_bytes = 0;
    vec_each(process, &tasks->processes)
        resident_bytes += tasks_count_cpu(tasks, *process);
    return resident_bytes;
}

static uint64_t read_idle_ns(void)
{
    time_list idle_ns = {0};
    procfs_idle_times(&idle_ns);
    uint64_t sum_ns = 0;
    vec_each(time_ns, &idle_ns)
        sum_ns += *time_ns;
    vec_deinit(&idle_ns);
    return sum_ns;
}

struct load load_measure(struct load_meter *meter, const struct tasks *tasks, pid_t program,
                         uint64_t now_ns)
{
    struct load_meter before = *meter;
    cpu_set_t allowed;
    *meter = (struct load_meter){now_ns, tasks->cpu_ns, read_idle_ns(), before.allowed_cpus};
    if (sched_getaffinity(program, sizeof allowed, &allowed) == 0)
        meter->allowed_cpus = allowed;
    uint64_t program_room_ns =
        (now_ns - before.time_ns) * (uint64_t)CPU_COUNT(&meter->allowed_cpus);
    uint64_t system_room_ns = (now_ns - before.time_ns) * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    return (struct load){
        percent(min_u64(meter->program_cpu_ns - before.program_cpu_ns, program_room_ns),
                program_room_ns),
        percent(saturating_sub(system_room_ns, saturating_sub(meter->idle_ns, before.idle_ns)),
                system_room_ns),
    };
}
