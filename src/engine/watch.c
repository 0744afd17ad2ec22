#include <errno.h>

#include "engine/state.h"
#include "target/access.h"

#define NAME_INTERVAL_NS (20 * MILLISECOND)

struct watch *watch_of(struct engine *engine, struct thread *thread)
{
    if (thread->watch)
        return thread->watch;
    /* The counts of a thread born during this epoch start at zero, so they are not stale. */
    uint64_t now_ns = clock_now_ns();
    uint64_t from_ns = max_u64(now_ns - engine->period_ns, engine->resumed_ns);
    thread->watch = ecalloc(1, sizeof *thread->watch);
    *thread->watch = (struct watch){.epoch = engine->active ? engine->epoch : 0,
                                    .looked_ns = from_ns,
                                    .span_from_ns = from_ns,
                                    .born_ns = now_ns,
                                    .wait_budget.counted_ns = from_ns,
                                    .schedstat_fd = -1,
                                    .syscall_fd = -1,
                                    .cpu = -1,
                                    .was_on_cpu = true,
                                    .by_ptrace = !engine->has_perf};
    return thread->watch;
}

void watch_destroy(struct engine *engine, struct thread *thread)
{
    struct watch *watch = TAKE(thread->watch);
    if (!watch)
        return;
    engine->spare_fds += (size_t)(watch->schedstat_fd >= 0) + (watch->syscall_fd >= 0);
    fd_close(&watch->schedstat_fd);
    fd_close(&watch->syscall_fd);
    vec_deinit(&watch->trail.steps);
    vec_deinit(&watch->event_ids);
    free(watch);
}

static void mark_unreadable(struct engine *engine, struct thread *thread, int errnum)
{
    struct task_stat stat;
    if (procfs_has_ended(thread->process->pid, thread->tid, &stat)) {
        thread_end(engine->tasks, thread, clock_now_ns());
    } else if (!thread->watch->unreadable && (errnum == EPERM || errnum == EACCES)) {
        AUTO_FREE char *barrier = access_explain_denial(thread->tid);
        spr_write_note(engine->output.writer, 0, "%s of %s could not be seen: %s",
                       thread->watch->by_ptrace ? "the stacks" : "the waits", stat.name, barrier);
    }
    thread->watch->unreadable = true;
}

/* Keeping a file open makes a read four times as fast, so that is done while descriptors last. */
static bool read_task_file(struct engine *engine, struct thread *thread, const char *name,
                           int *kept, char *text, size_t room)
{
    if (*kept >= 0 && procfs_reread(*kept, text, room))
        return true;
    /* A kept file goes stale when another thread takes over this id by exec. */
    engine->spare_fds += *kept >= 0;
    fd_close(kept);
    AUTO_CLOSE int fd = procfs_open("%d/task/%d/%s", thread->process->pid, thread->tid, name);
    if (!procfs_reread(fd, text, room)) {
        mark_unreadable(engine, thread, errno);
        return false;
    }
    if (engine->spare_fds) {
        engine->spare_fds--;
        *kept = fd_take(&fd);
    }
    return true;
}

bool watch_read_times(struct engine *engine, struct thread *thread, struct sched_times *times)
{
    char text[80];
    struct watch *watch = thread->watch;
    uint64_t earlier_cpu_ns = watch->times.cpu_ns;
    if (!read_task_file(engine, thread, "schedstat", &watch->schedstat_fd, text, sizeof text) ||
        !procfs_parse_schedstat(text, times))
        return false;
    if (times->cpu_ns < earlier_cpu_ns) /* another thread has taken over this id, by exec */
        watch->epoch = 0;
    return true;
}

bool watch_read_call(struct engine *engine, struct thread *thread, bool *blocked,
                     struct blocked_call *call)
{
    char text[256];
    if (!read_task_file(engine, thread, "syscall", &thread->watch->syscall_fd, text, sizeof text))
        return false;
    *blocked = procfs_parse_syscall(text, call);
    thread->watch->unreadable = false;
    if (*blocked && !call->pc) /* a zombie, or a worker that never leaves the kernel */
        mark_unreadable(engine, thread, 0);
    return !thread->watch->unreadable;
}

void watch_refresh_name(struct engine *engine, struct thread *thread, uint64_t now_ns)
{
    /* Threads mostly name themselves as they start, so a young one is asked more often. */
    struct watch *watch = thread->watch;
    uint64_t interval_ns = min_u64(excess(watch->named_ns, watch->born_ns), NAME_INTERVAL_NS);
    struct task_stat stat;
    if (now_ns < watch->named_ns + interval_ns ||
        !procfs_stat(thread->process->pid, thread->tid, &stat))
        return;
    watch->named_ns = now_ns;
    watch->cpu = stat.cpu;
    if (!engine->perf_enabled)
        thread_rename(thread, stat.name);
}
