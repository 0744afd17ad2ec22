#include "samplers/perf_sideband.h"

#include <errno.h>
#include <sys/sysmacros.h>

#include "base/numbers.h"
#include "target/access.h"

enum {
    MAX_ATTACH_PASSES = 8
};

static int open_on_thread(struct perf_events *events, const struct perf_config *config,
                          const struct thread *thread)
{
    bool is_first = !events->rings.count;
    int errnum = is_first ? perf_events_init(events, config, thread->tid)
                          : perf_events_add_thread(events, thread->tid);
    if (errnum && is_first)
        perf_events_deinit(events);
    /* A child that belongs to someone else is left out, like one that has just exited. */
    return errnum == ESRCH || (errnum == EACCES && !thread->process->is_root) ? 0 : errnum;
}

static int open_on_threads(struct perf_sideband *sideband, const struct perf_config *config)
{
    struct proc_host *host = sideband->host;
    struct tasks *tasks = host->tasks;
    size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    size_t done = 0;
    for (int pass = 0; pass < MAX_ATTACH_PASSES && done < tasks->threads.count; pass++) {
        if (tasks->threads.count * cpus > host->spare_fds)
            return EMFILE;
        for (; done < tasks->threads.count; done++) {
            int errnum = open_on_thread(&sideband->events, config, tasks->threads.items[done]);
            if (errnum)
                return errnum;
        }
        /* A thread may have started another before its own events were open. */
        if (!config->start_at_exec)
            discovery_scan(&host->discovery, tasks);
    }
    return sideband->events.rings.count ? 0 : ESRCH;
}

int sideband_open(struct perf_sideband *sideband, const struct perf_config *config)
{
    int errnum = open_on_threads(sideband, config);
    if (errnum)
        perf_events_deinit(&sideband->events);
    sideband->host->spare_fds =
        saturating_sub(sideband->host->spare_fds, sideband->events.fds.count);
    return errnum;
}

/* Threads that started on that CPU went unreported, so they are looked for first. */
static int open_on_cpu(struct perf_sideband *sideband, size_t cpu)
{
    struct proc_host *host = sideband->host;
    size_t done = 0;
    for (int pass = 0; pass < MAX_ATTACH_PASSES; pass++) {
        discovery_scan(&host->discovery, host->tasks);
        if (done == host->tasks->threads.count)
            break;
        for (; done < host->tasks->threads.count; done++) {
            if (!host->spare_fds)
                return EMFILE;
            host->spare_fds--;
            int errnum = perf_events_add_on_cpu(&sideband->events,
                                                host->tasks->threads.items[done]->tid, (int)cpu);
            if (errnum && errnum != ESRCH)
                return errnum;
        }
    }
    return 0;
}

static void add_cpu(struct perf_sideband *sideband, size_t cpu)
{
    CPU_SET(cpu, &sideband->events.cpus);
    int errnum = open_on_cpu(sideband, cpu);
    perf_events_enable(&sideband->events, true);
    sideband->has_missed_records = true;
    if (!errnum)
        return;
    AUTO_FREE char *cause = access_explain_perf(errnum);
    notes_add(sideband->host->notes,
              "CPU %zu came online and was not sampled, as it got no perf events: %s", cpu, cause);
}

void sideband_follow_cpus(struct perf_sideband *sideband)
{
    const struct tasks *tasks = sideband->host->tasks;
    if (!tasks->threads.count)
        return;
    cpu_set_t cpus = perf_events_new_cpus(&sideband->events, tasks->threads.items[0]->tid);
    for (size_t cpu = 0; CPU_COUNT(&cpus); cpu++) {
        if (CPU_ISSET(cpu, &cpus))
            add_cpu(sideband, cpu);
        CPU_CLR(cpu, &cpus);
    }
}

void sideband_catch_up(struct perf_sideband *sideband)
{
    struct tasks *tasks = sideband->host->tasks;
    discovery_scan(&sideband->host->discovery, tasks);
    struct map refreshed = {0};
    for (size_t i = 0; i < tasks->threads.count; i++) {
        struct thread *thread = tasks->threads.items[i];
        uint64_t pid = (uint64_t)thread->process->pid;
        if (!map_get(&refreshed, pid).number && tasks_refresh(tasks, thread))
            map_put_number(&refreshed, pid, 1);
    }
    map_deinit(&refreshed);
    sideband->has_missed_records = false;
}

static void take_mapping(struct tasks *tasks, const uint8_t *body, size_t size, uint64_t time_ns)
{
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
}

static void take_exec(struct perf_sideband *sideband, struct process *process, const char *name,
                      uint64_t time_ns)
{
    struct tasks *tasks = sideband->host->tasks;
    struct thread *thread = tasks_thread(tasks, process->pid);
    if (thread)
        sampler_report(sideband->sampler,
                       (struct sampler_event){THREAD_IS_REPLACED, thread, time_ns});
    tasks_exec(tasks, process, name, time_ns);
}

static void take_name(struct perf_sideband *sideband, const uint8_t *body, bool is_exec,
                      uint64_t time_ns)
{
    struct {
        uint32_t pid, tid;
        char name[TASK_NAME_SIZE];
    } record;
    memcpy(&record, body, sizeof record);
    struct process *process = tasks_process(sideband->host->tasks, (pid_t)record.pid);
    struct thread *thread = tasks_thread(sideband->host->tasks, (pid_t)record.tid);
    if (process && is_exec)
        take_exec(sideband, process, record.name, time_ns);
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
    return process;
}

static void take_start(struct perf_sideband *sideband, const struct task_record *record,
                       uint64_t time_ns)
{
    struct tasks *tasks = sideband->host->tasks;
    const struct thread *parent = tasks_thread(tasks, (pid_t)record->parent_tid);
    struct process *process = tasks_process(tasks, (pid_t)record->pid);
    if (!parent || (!process && !tasks->follow_children))
        return;
    if (!process)
        process = add_fork(tasks, (pid_t)record->pid, parent->process);
    struct thread *thread = tasks_add_thread(tasks, process, (pid_t)record->tid, parent->name);
    sampler_report(sideband->sampler, (struct sampler_event){THREAD_STARTED, thread, time_ns});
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
static bool reopen_after_exec(struct perf_sideband *sideband, struct thread *thread,
                              uint64_t time_ns)
{
    struct proc_host *host = sideband->host;
    struct task_stat stat;
    /* An ordinary user is refused after such an exec, and so would only get a second event on a
     * thread whose start was among lost records. */
    if (sideband->sampler->is_blind_to_kernel)
        return false;
    if (!thread_is_main(thread) || !is_last_of_process(host->tasks, thread) ||
        host->spare_fds < sideband->events.rings.count)
        return false;
    if (perf_events_add_thread(&sideband->events, thread->tid) != 0 ||
        !procfs_stat(thread->tid, thread->tid, &stat))
        return false;
    host->spare_fds -= sideband->events.rings.count;
    perf_events_enable(&sideband->events, sideband->sampler->reports_tasks);
    take_exec(sideband, thread->process, stat.name, time_ns);
    sideband->has_missed_records = true;
    return true;
}

static void take_exit(struct perf_sideband *sideband, pid_t tid, uint64_t time_ns)
{
    struct thread *thread = tasks_thread(sideband->host->tasks, tid);
    if (!thread || reopen_after_exec(sideband, thread, time_ns))
        return;
    sampler_report(sideband->sampler, (struct sampler_event){THREAD_EXITED, thread, time_ns});
    thread_end(sideband->host->tasks, thread, time_ns);
}

void sideband_take(struct perf_sideband *sideband, const struct perf_event_header *header,
                   const uint8_t *body, uint64_t time_ns)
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
        take_mapping(sideband->host->tasks, body, header->size - sizeof *header, time_ns);
        break;
    case PERF_RECORD_COMM:
        take_name(sideband, body, header->misc & PERF_RECORD_MISC_COMM_EXEC, time_ns);
        break;
    case PERF_RECORD_FORK:
        take_start(sideband, &record.task, time_ns);
        break;
    case PERF_RECORD_EXIT:
        take_exit(sideband, (pid_t)record.task.tid, time_ns);
        break;
    case PERF_RECORD_THROTTLE:
        notes_add(sideband->host->notes, "the kernel held samples back, above "
                                         "kernel.perf_event_max_sample_rate; lower --rate");
        break;
    case PERF_RECORD_LOST:
        sampler_report(sideband->sampler,
                       (struct sampler_event){SAMPLES_LOST, .count = record.lost.count});
        sideband->has_missed_records = true;
        break;
    default:
        break;
    }
}
