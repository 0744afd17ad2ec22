/* CPU time that a process has counted, and none of its known threads has: that of threads and
 * children which came and went unseen. */
#include "record/state.h"

/* The kernel counts children's time in steps of 10 ms, and each thread's samples lag a little. */
#define LEAST_SHOWN_NS (20 * MILLISECOND)

static void write_unsampled(struct recorder *recorder, struct process *process,
                            struct unsampled_time *time, enum spr_pseudo_frame marker,
                            uint64_t now_ns)
{
    uint64_t system_ns = (uint64_t)((double)time->ns * time->system_percent / 100);
    struct sample sample = {
        .thread_id = journal_id_of_instrumented(&recorder->journal, NULL, process, 0, "[unseen]"),
        .stack = stacks_add_marker(&recorder->stacks, marker),
        .time_ns = now_ns,
        .weight_ns = (uint64_t)time->ns - system_ns,
        .state = SPR_RUNNING,
        .syscall = -1,
        .is_unsampled = true};
    if (sample.weight_ns)
        journal_take_sample(&recorder->journal, &sample);
    sample.weight_ns = system_ns;
    sample.mode = IN_KERNEL;
    if (sample.weight_ns)
        journal_take_sample(&recorder->journal, &sample);
    time->ns = 0;
}

/* An ended process's last moments are counted by its parent, and its samples stand for those too.
 */
static void pass_to_parent(const struct tasks *tasks, struct process *process)
{
    struct process *heir = process;
    for (size_t steps = 0; heir->has_settled && steps < tasks->processes.count; steps++)
        heir = tasks_process(tasks, heir->parent_pid) ?: heir;
    if (heir == process)
        return;
    heir->reaped_unsampled.ns += process->own_unsampled.ns + process->reaped_unsampled.ns;
    process->own_unsampled.ns = 0;
    process->reaped_unsampled.ns = 0;
}

static int64_t least_shown_ns(const struct recorder *recorder, const struct process *process)
{
    uint64_t noise_ns =
        engine_tick_noise_ns(recorder->engine, process->cpu_ns + process->reaped_ns);
    return (int64_t)(max_u64(LEAST_SHOWN_NS, 3 * recorder->lineup.period_ns) + noise_ns);
}

static void write_of_process(struct recorder *recorder, struct process *process, uint64_t now_ns)
{
    int64_t least_ns = least_shown_ns(recorder, process);
    if (process->own_unsampled.ns > least_ns)
        write_unsampled(recorder, process, &process->own_unsampled, SPR_FRAME_SHORT_THREADS,
                        now_ns);
    if (process->reaped_unsampled.ns > least_ns)
        write_unsampled(recorder, process, &process->reaped_unsampled, SPR_FRAME_SHORT_CHILDREN,
                        now_ns);
}

void unsampled_write(struct recorder *recorder, uint64_t now_ns)
{
    if (!engine_follows_all_threads(recorder->engine)) {
        unsampled_forget(recorder);
        return;
    }
    /* A child's first record may have been read only after its parent had reaped it. */
    vec_each(process, &recorder->tasks.processes)
        if ((*process)->reaped_unsampled.ns > least_shown_ns(recorder, *process))
            tasks_settle_ended_children(&recorder->tasks, *process);
    vec_each(process, &recorder->tasks.processes)
        pass_to_parent(&recorder->tasks, *process);
    vec_each(process, &recorder->tasks.processes)
        write_of_process(recorder, *process, now_ns);
}

void unsampled_see_removal(void *context, struct process *process)
{
    struct recorder *recorder = context;
    if (!recorder->sampling || !engine_follows_all_threads(recorder->engine))
        return;
    vec_each(other, &recorder->tasks.processes)
        if (*other == process || (*other)->parent_pid == process->pid)
            pass_to_parent(&recorder->tasks, *other);
    write_of_process(recorder, process, clock_now_ns());
}

void unsampled_forget(struct recorder *recorder)
{
    vec_each(process, &recorder->tasks.processes) {
        (*process)->own_unsampled.ns = 0;
        (*process)->reaped_unsampled.ns = 0;
    }
}
