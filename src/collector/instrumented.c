#include "base/text.h"
#include "collector/state.h"
#include "target/rank.h"

enum {
    MOST_THREADS_TRIED = 4
};
#define CALLS_INTERVAL_NS SECOND

void instrumented_destroy(struct collector *collector, struct instrumented_process *instrumented)
{
    calls_deinit(collector, instrumented);
    detours_retire(collector, instrumented->detours);
    rings_deinit(collector, instrumented);
    process_deinit(&instrumented->process);
    free(instrumented->given_name);
    free(instrumented);
}

void instrumented_end(struct collector *collector, struct instrumented_process *instrumented,
                      uint64_t time_ns, bool goes_on)
{
    rings_drain(collector, instrumented, DRAIN_ALL);
    vec_each(track, &instrumented->tracks)
        track_abandon_spans(collector, *track, time_ns);
    calls_read(collector, instrumented, goes_on ? 0 : time_ns);
    calls_forget_extremes(instrumented);
}

struct live_thread {
    pid_t tid;
    uint64_t image_stamp; /* 0 if no thread could be read */
};

/* A main thread that has exited shows nothing of its process, so the others are tried too. */
static struct live_thread find_live_thread(pid_t pid)
{
    struct live_thread live = {pid, task_image_stamp(pid)};
    pid_list tids = {0};
    if (!live.image_stamp)
        procfs_threads(pid, &tids);
    for (size_t i = 0; !live.image_stamp && i < min_u64(tids.count, MOST_THREADS_TRIED); i++)
        live = (struct live_thread){tids.items[i], task_image_stamp(tids.items[i])};
    vec_deinit(&tids);
    return live;
}

/* An exec ends it too. */
static bool has_ended(const struct instrumented_process *instrumented)
{
    uint64_t stamp = find_live_thread(instrumented->process.pid).image_stamp;
    if (stamp)
        return instrumented->process.image_stamp && stamp != instrumented->process.image_stamp;
    return procfs_process_has_ended(instrumented->process.pid);
}

static void instrumented_remove(struct collector *collector, size_t index)
{
    instrumented_end(collector, collector->all.items[index], clock_now_ns(), false);
    instrumented_destroy(collector, collector->all.items[index]);
    vec_swap_remove(&collector->all, index);
}

struct instrumented_process *find_or_add_process(struct collector *collector, pid_t pid)
{
    if (!collector->clock.now_ns)
        tick_clock_init(&collector->clock);
    for (size_t i = collector->all.count; i-- > 0;) {
        if (collector->all.items[i]->process.pid != pid)
            continue;
        if (!has_ended(collector->all.items[i]))
            return collector->all.items[i];
        instrumented_remove(collector, i);
    }
    struct task_status status = {0};
    procfs_status(pid, &status);
    struct instrumented_process *instrumented =
        *vec_push(&collector->all, ecalloc(1, sizeof *instrumented));
    instrumented->process = (struct process){.pid = pid,
                                             .parent_pid = status.parent_pid,
                                             .command = procfs_command_line(pid),
                                             .rank = rank_read(pid)};
    memcpy(instrumented->process.name, status.name, sizeof status.name);
    instrumented->process.image_stamp = find_live_thread(pid).image_stamp;
    instrumented->clock_shift_ns = procfs_process_clock_shift_ns(pid);
    instrumented->born_ns = clock_now_ns();
    instrumented->calls_due_ns = instrumented->born_ns + CALLS_INTERVAL_NS;
    return instrumented;
}

void instrumented_update_clock(struct collector *collector,
                               const struct instrumented_process *instrumented)
{
    tick_clock_update(&collector->clock);
    if (!collector->clock.uses_ticks)
        collector->clock.now_ticks -= instrumented->clock_shift_ns;
}

uint32_t instrumented_thread_id(struct collector *collector,
                                struct instrumented_process *instrumented, pid_t tid,
                                const char *name)
{
    struct process *process = tasks_process(collector->tasks, instrumented->process.pid);
    if (!process || !text_equal(process->name, instrumented->process.name))
        process = &instrumented->process; /* the followed one has ended, or runs another program */
    struct thread *followed = tasks_thread(collector->tasks, tid);
    if (followed && followed->process != process)
        followed = NULL;
    return collector->output.thread_id(collector->output.context, followed, process, tid, name);
}

void collector_refresh_maps(struct collector *collector, pid_t pid)
{
    struct instrumented_process *instrumented = find_or_add_process(collector, pid);
    rings_drain(collector, instrumented, DRAIN_ALL);
    address_space_refresh(&instrumented->process.space, &collector->tasks->modules,
                          find_live_thread(pid).tid);
}

/* Calls are read ever more rarely, so that the file grows with their paths and hardly with time. */
void instrumented_check(struct collector *collector, size_t index, uint64_t now_ns)
{
    struct instrumented_process *instrumented = collector->all.items[index];
    if (has_ended(instrumented)) {
        instrumented_remove(collector, index);
    } else if (now_ns >= instrumented->calls_due_ns) {
        calls_read(collector, instrumented, 0);
        instrumented->calls_due_ns =
            now_ns + max_u64(CALLS_INTERVAL_NS, (now_ns - instrumented->born_ns) / 2);
    }
}
