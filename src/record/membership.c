/* Keeps the tasks to the members of a cgroup. The children of members are followed from birth, like
 * any others. This finds the processes that are moved in, as by `docker exec`, and out. */
#include "record/state.h"
#include "target/members.h"

#define LEAST_INTERVAL_NS (20 * MILLISECOND)

enum {
    COST_FACTOR = 100 /* this takes at most that fraction of the time */
};

static int compare_pids(const void *left, const void *right)
{
    return COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

static bool has_moved_out(const struct process *process, const pid_list *members)
{
    struct task_stat stat;
    if (process->has_left ||
        (members->count &&
         bsearch(&process->pid, members->items, members->count, sizeof(pid_t), compare_pids)))
        return false;
    return procfs_stat(process->pid, process->pid, &stat) && !stat.is_exiting;
}

static void adopt(struct recorder *recorder, pid_t pid)
{
    struct tasks *tasks = &recorder->tasks;
    struct process *process = tasks_find_process(tasks, pid);
    if (!process)
        return;
    /* What it has used so far is not of this recording. */
    uint64_t cpu_ns = tasks->cpu_ns;
    tasks_count_cpu(tasks, process);
    tasks->cpu_ns = cpu_ns;
    process->own_unsampled.ns = 0;
    process->reaped_unsampled.ns = 0;
    engine_adopt(recorder->engine, process);
    struct thread *main_thread = tasks_thread(tasks, pid);
    if (main_thread)
        tasks_refresh(tasks, main_thread);
}

static void compare_with_tasks(struct recorder *recorder, pid_list *members)
{
    struct tasks *tasks = &recorder->tasks;
    recorder->membership.has_sprof = pid_list_has(members, getpid());
    vec_sort(members, compare_pids);
    vec_each(process, &tasks->processes)
        if (has_moved_out(*process, members))
            engine_disown(recorder->engine, *process);
    /* A member's child is listed before sprof has read of its birth. */
    engine_collect(recorder->engine);
    vec_each(pid, members)
        if (*pid != getpid() && !tasks_process(tasks, *pid))
            adopt(recorder, *pid);
}

uint64_t membership_tick(struct recorder *recorder, uint64_t now_ns)
{
    if (!recorder->targets.cgroup_folder)
        return NEVER;
    if (now_ns < recorder->membership.due_ns)
        return recorder->membership.due_ns;
    pid_list members = {0};
    uint64_t started_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool is_listed = members_list(recorder->targets.cgroup_folder, &members);
    uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns;
    if (is_listed)
        compare_with_tasks(recorder, &members);
    else
        recorder->membership.is_gone = access(recorder->targets.cgroup_folder, F_OK) != 0;
    vec_deinit(&members);
    recorder->membership.due_ns = now_ns + max_u64(LEAST_INTERVAL_NS, cost_ns * COST_FACTOR);
    return recorder->membership.due_ns;
}

void membership_count_cpu(struct recorder *recorder)
{
    struct membership *membership = &recorder->membership;
    const char *folder = recorder->targets.cgroup_folder;
    if (!folder || membership->has_sprof)
        return;
    uint64_t group_ns = members_cpu_ns(folder);
    uint64_t *cpu_ns = &recorder->tasks.cpu_ns;
    if (!membership->has_baseline)
        membership->baseline_ns = group_ns - *cpu_ns;
    membership->has_baseline = true;
    if (group_ns)
        *cpu_ns =
            (uint64_t)max_i64((int64_t)*cpu_ns, (int64_t)(group_ns - membership->baseline_ns));
}
