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

void unsampled_write(struct recorder *recorder, uint64_t now_ns)
{
    if (!engine_follows_all_threads(recorder->engine)) {
        unsampled_forget(recorder);
        return;
    }
    uint64_t least_ns = max_u64(LEAST_SHOWN_NS, 3 * recorder->lineup.period_ns);
    vec_each(entry, &recorder->tasks.processes) {
        struct process *process = *entry;
        if (process->own_unsampled.ns > (int64_t)least_ns)
            write_unsampled(recorder, process, &process->own_unsampled, SPR_FRAME_SHORT_THREADS,
                            now_ns);
        if (process->reaped_unsampled.ns > (int64_t)least_ns)
            write_unsampled(recorder, process, &process->reaped_unsampled, SPR_FRAME_SHORT_CHILDREN,
                            now_ns);
    }
}

void unsampled_forget(struct recorder *recorder)
{
    vec_each(process, &recorder->tasks.processes) {
        (*process)->own_unsampled.ns = 0;
        (*process)->reaped_unsampled.ns = 0;
    }
}
