#include "samplers/preemption.h"

static bool find_cpu(struct thread *thread)
{
    struct task_stat stat;
    if (!procfs_stat(thread->process->pid, thread->tid, &stat) || !stat.running)
        return false;
    thread->cpu = stat.cpu;
    return true;
}

static bool is_real_time(pid_t tid)
{
    int policy = sched_getscheduler(tid) & ~SCHED_RESET_ON_FORK;
    return policy > 0 && policy != SCHED_BATCH && policy != SCHED_IDLE;
}

enum preemption_outcome preemption_try(struct preemption *preemption, struct thread *thread,
                                       const cpu_set_t *allowed)
{
    if (!find_cpu(thread))
        return PREEMPTION_NEEDLESS;
    if (thread->cpu == sched_getcpu())
        return PREEMPTION_MADE;
    cpu_set_t target;
    CPU_ZERO(&target);
    CPU_SET((size_t)thread->cpu, &target);
    if (!CPU_ISSET((size_t)thread->cpu, allowed) || is_real_time(thread->tid))
        return PREEMPTION_FORBIDDEN;
    if (!preemption->has_moved && sched_getaffinity(0, sizeof target, &preemption->home) != 0)
        return PREEMPTION_FORBIDDEN;
    if (sched_setaffinity(0, sizeof target, &target) != 0)
        return PREEMPTION_FORBIDDEN;
    preemption->has_moved = true;
    if (!find_cpu(thread))
        return PREEMPTION_NEEDLESS;
    return thread->cpu == sched_getcpu() ? PREEMPTION_MADE : PREEMPTION_MISSED;
}

void preemption_end(const struct preemption *preemption)
{
    if (preemption->has_moved)
        sched_setaffinity(0, sizeof preemption->home, &preemption->home);
}
