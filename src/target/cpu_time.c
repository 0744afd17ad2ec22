/* Adds up the CPU time of the followed processes, and of the children that they have reaped. */
#include "base/clock.h"
#include "base/numbers.h"
#include "target/tasks.h"

void tasks_settle_cpu(struct tasks *tasks, struct process *process)
{
    if (process->has_settled || tasks->scope == SCOPE_MACHINE)
        return;
    tasks_count_cpu(tasks, process);
    process->has_settled = true;
    tasks_settle_ended_children(tasks, process);
    struct process *parent = tasks_process(tasks, process->parent_pid);
    if (parent)
        parent->credit_ns += process->cpu_ns + process->reaped_ns + process->credit_ns;
}

void tasks_settle_ended_children(struct tasks *tasks, const struct process *parent)
{
    vec_each(child, &tasks->processes)
        if ((*child)->parent_pid == parent->pid && !(*child)->has_settled &&
            procfs_process_has_ended((*child)->pid))
            tasks_settle_cpu(tasks, *child);
}

uint64_t tasks_count_cpu(struct tasks *tasks, struct process *process)
{
    clockid_t clock;
    struct task_stat stat;
    if (process->has_settled || tasks->scope == SCOPE_MACHINE ||
        clock_getcpuclockid(process->pid, &clock) != 0 || !procfs_stat(process->pid, 0, &stat))
        return 0;
    uint64_t own = saturating_sub(clock_read_ns(clock), process->cpu_ns);
    uint64_t reaped =
        tasks->follow_children ? saturating_sub(stat.reaped_cpu_ns, process->reaped_ns) : 0;
    if (reaped)
        tasks_settle_ended_children(tasks, process);
    process->cpu_ns += own;
    process->reaped_ns += reaped;
    uint64_t uncounted_ns = saturating_sub(reaped, process->credit_ns);
    tasks->cpu_ns += own + uncounted_ns;
    process->own_unsampled.ns += (int64_t)own;
    process->own_unsampled.system_percent = percent(stat.system_ns, stat.user_ns + stat.system_ns);
    process->reaped_unsampled.ns += (int64_t)uncounted_ns;
    process->reaped_unsampled.system_percent = percent(stat.reaped_system_ns, stat.reaped_cpu_ns);
    process->credit_ns = saturating_sub(process->credit_ns, reaped);
    return stat.resident_bytes;
}
