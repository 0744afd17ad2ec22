#include "samplers/perf_sideband.h"

#include <sys/sysmacros.h>

static void take_mapping(struct timer *timer, const uint8_t *body, size_t size, uint64_t time_ns)
{
    struct tasks *tasks = timer->host->tasks;
    struct {
        uint32_t pid, tid;
        uint64_t start, size, offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
    } record;
    memcpy(&record, body, sizeof record);
    struct process *process = tasks_process(tasks, (pid_t)record.pid);
    if (!process)
        return;
    AUTO_FREE char *path = estrndup((const char *)body + sizeof record, size - sizeof record);
    struct mapped_code code = {.start = record.start,
                               .end = record.start + record.size,
                               .offset = record.offset,
                               .device = makedev(record.major, record.minor),
                               .inode = record.inode,
                               .path = path,
                               .seen_ns = time_ns};
    process_read_command(process);
    address_space_map(&process->space, &tasks->modules, (pid_t)record.tid, &code);
    if (timer->hooks->see_mappings)
        timer->hooks->see_mappings(timer, process);
}

static void take_exec(struct timer *timer, struct process *process, const char *name,
                      uint64_t time_ns)
{
    struct tasks *tasks = timer->host->tasks;
    struct thread *thread = tasks_thread(tasks, process->pid);
    if (thread)
        sampler_report(&timer->base, (struct sampler_event){THREAD_IS_REPLACED, thread, time_ns});
    tasks_exec(tasks, process, name, time_ns);
}

static void take_name(struct timer *timer, const uint8_t *body, bool is_exec, uint64_t time_ns)
{
    struct {
        uint32_t pid, tid;
        char name[TASK_NAME_SIZE];
    } record;
    memcpy(&record, body, sizeof record);
    struct process *process = tasks_process(timer->host->tasks, (pid_t)record.pid);
    struct thread *thread = tasks_thread(timer->host->tasks, (pid_t)record.tid);
    if (process && is_exec)
        take_exec(timer, process, record.name, time_ns);
    else if (thread)
        thread_rename(thread, record.name);
}

struct task_record {
    uint32_t pid, parent_pid, tid, parent_tid;
};

static struct process *add_fork(struct tasks *tasks, pid_t pid, const struct process *parent)
{
    struct process *process = tasks_add_process(tasks, pid, parent->pid);
    address_space_copy(&process->space, &tasks->modules, &parent->space);
    memcpy(process->name, parent->name, sizeof process->name);
    process->command = parent->command ? estrdup(parent->command) : NULL;
    process->rank = parent->rank;
    process->has_only_ticks = parent->has_only_ticks;
    return process;
}

static void take_start(struct timer *timer, const struct task_record *record, uint64_t time_ns)
{
    struct tasks *tasks = timer->host->tasks;
    const struct thread *parent = tasks_thread(tasks, (pid_t)record->parent_tid);
    struct process *process = tasks_process(tasks, (pid_t)record->pid);
    if (!parent && record->pid && tasks->scope == SCOPE_MACHINE) /* it has entered the namespace */
        timer_find_task(timer, (pid_t)record->pid, (pid_t)record->tid);
    if (!parent || (!process && !tasks->follow_children))
        return;
    if (!process)
        process = add_fork(tasks, (pid_t)record->pid, parent->process);
    struct thread *thread = tasks_add_thread(tasks, process, (pid_t)record->tid, parent->name);
    sampler_report(&timer->base, (struct sampler_event){THREAD_STARTED, thread, time_ns});
}

static bool is_last_of_process(const struct tasks *tasks, const struct thread *thread)
{
    for (size_t i = 0; thread->process->thread_count > 1 && i < tasks->threads.count; i++) {
        const struct thread *other = tasks->threads.items[i];
        if (other != thread && other->process == thread->process && !other->ended_ns)
            return false;
    }
    return true;
}

/* The kernel takes the events off a process that runs a set-user-ID program, and reports that as an
 * exit. If new ones can be opened on it, it lives; unless a sibling has taken over its id by exec.
 * False if it has really exited, or is out of reach. */
static bool reopen_after_exec(struct timer *timer, struct thread *thread, uint64_t time_ns)
{
    struct proc_host *host = timer->host;
    struct task_stat stat;
    /* An ordinary user is refused after such an exec, and so would only get a second event on a
     * thread whose start was among lost records. */
    if (timer->base.is_blind_to_kernel || host->tasks->scope == SCOPE_MACHINE)
        return false;
    if (!thread_is_main(thread) || !is_last_of_process(host->tasks, thread) ||
        host->spare_fds < timer->events.rings.count || task_is_gone(thread->tid))
        return false;
    if (perf_events_add_thread(&timer->events, thread->tid) != 0 ||
        !procfs_stat(thread->tid, thread->tid, &stat))
        return false;
    host->spare_fds -= timer->events.rings.count;
    perf_events_enable(&timer->events, timer->base.reports_tasks);
    take_exec(timer, thread->process, stat.name, time_ns);
    timer->has_missed_records = true;
    return true;
}

static void take_exit(struct timer *timer, pid_t tid, uint64_t time_ns)
{
    struct thread *thread = tasks_thread(timer->host->tasks, tid);
    if (!thread || reopen_after_exec(timer, thread, time_ns))
        return;
    sampler_report(&timer->base, (struct sampler_event){THREAD_EXITED, thread, time_ns});
    thread_end(timer->host->tasks, thread, time_ns);
}

static void take_loss(struct timer *timer, uint64_t count)
{
    timer->has_missed_records = true;
    if (timer->events.attributes.sample_stack_user)
        sampler_report(&timer->base, (struct sampler_event){SAMPLES_LOST, .count = count});
    else
        notes_add(timer->host->notes,
                  "sprof read the kernel's records of new threads and mappings too late, and lost "
                  "some; what came and went meanwhile may be missing, or have no names");
}

void sideband_take(struct timer *timer, const struct perf_event_header *header, const uint8_t *body,
                   uint64_t time_ns)
{
    union {
        struct task_record task;
        struct {
            uint64_t event_id, count;
        } lost;
    } record;
    memcpy(&record, body, sizeof record);
    switch (header->type) {
    case PERF_RECORD_MMAP2:
        take_mapping(timer, body, header->size - sizeof *header, time_ns);
        break;
    case PERF_RECORD_COMM:
        take_name(timer, body, header->misc & PERF_RECORD_MISC_COMM_EXEC, time_ns);
        break;
    case PERF_RECORD_FORK:
        take_start(timer, &record.task, time_ns);
        break;
    case PERF_RECORD_EXIT:
        take_exit(timer, (pid_t)record.task.tid, time_ns);
        break;
    case PERF_RECORD_THROTTLE:
        notes_add(timer->host->notes, "the kernel held samples back, above "
                                      "kernel.perf_event_max_sample_rate; lower --rate");
        break;
    case PERF_RECORD_LOST:
        take_loss(timer, record.lost.count);
        break;
    default:
        break;
    }
}
