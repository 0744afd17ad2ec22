/* Puts perf events on the followed threads, and keeps threads and mappings up to date from the
 * kernel's records. */
#include <errno.h>
#include <sys/sysmacros.h>

#include "engine/state.h"
#include "target/access.h"

#define CPU_CHECK_INTERVAL_NS (100 * MILLISECOND)

enum {
    DEEP_THREADS_FOR_ALL = 2,
    BRIEF_THREADS_FOR_ALL = 20,
    MAX_ATTACH_PASSES = 8,
};

static int open_on_thread(struct engine *engine, const struct perf_config *config,
                          struct thread *thread)
{
    int errnum = engine->has_perf ? perf_events_add_thread(&engine->perf, thread->tid)
                                  : perf_events_init(&engine->perf, config, thread->tid);
    if (errnum && !engine->has_perf)
        perf_events_deinit(&engine->perf);
    engine->has_perf |= !errnum;
    /* A child that belongs to someone else is left out, like one that has just exited. */
    return errnum == ESRCH || (errnum == EACCES && !thread->process->is_root) ? 0 : errnum;
}

int perf_open(struct engine *engine, bool count_kernel)
{
    struct perf_config config = {engine->period_ns, count_kernel, engine->tasks->follow_children,
                                 engine->config.launched};
    size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    int errnum = 0;
    /* A thread may start another before its own events are open. */
    for (size_t pass = 0, done = 0; !errnum && pass < MAX_ATTACH_PASSES; pass++) {
        if (engine->tasks->threads.count * cpus > engine->spare_fds)
            errnum = EMFILE;
        for (; !errnum && done < engine->tasks->threads.count; done++)
            errnum = open_on_thread(engine, &config, engine->tasks->threads.items[done]);
        if (!errnum && !engine->config.launched)
            discovery_scan(&engine->discovery, engine->tasks);
        if (done == engine->tasks->threads.count)
            break;
    }
    if (errnum || !engine->has_perf) {
        perf_events_deinit(&engine->perf);
        engine->has_perf = false;
    }
    engine->spare_fds = excess(engine->spare_fds, engine->perf.fds.count);
    engine->clock_offset_ns = procfs_kernel_clock_shift_ns();
    engine->perf_enabled = engine->has_perf && engine->config.launched;
    vec_each(thread, &engine->tasks->threads)
        watch_of(engine, *thread)->by_ptrace = !engine->has_perf;
    return errnum || engine->has_perf ? errnum : ESRCH;
}

static void add_cpu(struct engine *engine, size_t cpu)
{
    pid_list tids = {0};
    vec_each(thread, &engine->tasks->threads)
        vec_push(&tids, (*thread)->tid);
    int errnum = EMFILE;
    if (tids.count <= engine->spare_fds) {
        engine->spare_fds -= tids.count;
        errnum = perf_events_add_cpu(&engine->perf, cpu, tids.items, tids.count);
    }
    CPU_SET(cpu, &engine->perf.cpus);
    vec_deinit(&tids);
    perf_events_enable(&engine->perf, engine->perf_enabled);
    engine->perf_missed_records = true;
    if (!errnum)
        return;
    AUTO_FREE char *cause = access_explain_perf(errnum);
    spr_write_note(engine->output.writer, 0,
                   "CPU %zu came online and was not sampled, as it got no perf events: %s", cpu,
                   cause);
}

void perf_follow_cpus(struct engine *engine)
{
    if (!engine->perf_enabled ||
        engine->drained_ns < engine->cpus_checked_ns + CPU_CHECK_INTERVAL_NS)
        return;
    engine->cpus_checked_ns = engine->drained_ns;
    cpu_set_t cpus = perf_events_new_cpus(&engine->perf, engine->tasks->root_pid);
    for (size_t cpu = 0; CPU_COUNT(&cpus); cpu++) {
        if (CPU_ISSET(cpu, &cpus))
            add_cpu(engine, cpu);
        CPU_CLR(cpu, &cpus);
    }
}

void perf_catch_up(struct engine *engine)
{
    discovery_scan(&engine->discovery, engine->tasks);
    struct map refreshed = {0};
    for (size_t i = 0; i < engine->tasks->threads.count; i++) {
        struct thread *thread = engine->tasks->threads.items[i];
        uint64_t pid = (uint64_t)thread->process->pid;
        if (!map_get(&refreshed, pid).number && tasks_refresh(engine->tasks, thread))
            map_put_number(&refreshed, pid, 1);
    }
    map_deinit(&refreshed);
    engine->perf_missed_records = false;
}

static void take_mapping(struct engine *engine, const uint8_t *body, size_t size)
{
    struct {
        uint32_t pid, tid;
        uint64_t start, size, offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
    } record;
    memcpy(&record, body, sizeof record);
    struct process *process = tasks_process(engine->tasks, (pid_t)record.pid);
    if (!process)
        return;
    AUTO_FREE char *path = estrndup((const char *)body + sizeof record, size - sizeof record);
    struct mapped_code code = {record.start,  record.start + record.size,
                               record.offset, makedev(record.major, record.minor),
                               record.inode,  path};
    process_read_command(process);
    address_space_map(&process->space, &engine->tasks->modules, (pid_t)record.tid, &code);
}

static void take_name(struct engine *engine, const uint8_t *body, bool is_exec, uint64_t time_ns)
{
    struct {
        uint32_t pid, tid;
        char name[TASK_NAME_SIZE];
    } record;
    memcpy(&record, body, sizeof record);
    struct process *process = tasks_process(engine->tasks, (pid_t)record.pid);
    struct thread *thread = tasks_thread(engine->tasks, (pid_t)record.tid);
    if (process && is_exec) {
        if (thread)
            waits_flush(engine, thread, 0);
        tasks_exec(engine->tasks, process, record.name, time_ns);
        watch_of(engine, tasks_thread(engine->tasks, process->pid))->event_ids.count = 0;
    } else if (thread) {
        thread_rename(thread, record.name);
    }
}

struct task_record {
    uint32_t pid, parent_pid, tid, parent_tid;
};

static void take_birth(struct engine *engine, const struct task_record *record, uint64_t time_ns)
{
    struct thread *parent = tasks_thread(engine->tasks, (pid_t)record->parent_tid);
    struct process *process = tasks_process(engine->tasks, (pid_t)record->pid);
    if (!parent || (!process && !engine->tasks->follow_children))
        return;
    if (!process) {
        process = tasks_add_process(engine->tasks, (pid_t)record->pid, parent->process->pid);
        address_space_copy(&process->space, &engine->tasks->modules, &parent->process->space);
        memcpy(process->name, parent->process->name, sizeof process->name);
        process->command = parent->process->command ? estrdup(parent->process->command) : NULL;
        process->rank = parent->process->rank;
    }
    if (record->pid == record->tid)
        engine->lively_until_ns = clock_now_ns() + LIVELY_NS;
    struct watch *watch = watch_of(
        engine, tasks_add_thread(engine->tasks, process, (pid_t)record->tid, parent->name));
    watch->started_ns = time_ns;
    /* A short thread would be gone before its own stacks had shown that it needs ptrace; and one
     * that is shorter than the period never gets a perf sample. */
    bool is_brief =
        process->brief_threads >= BRIEF_THREADS_FOR_ALL && engine->config.kind == ENGINE_AUTO;
    watch->by_ptrace |= process->deep_threads >= DEEP_THREADS_FOR_ALL || is_brief;
    if (watch->by_ptrace)
        engine->lively_until_ns = clock_now_ns() + LIVELY_NS;
}

static bool has_live_siblings(const struct tasks *tasks, const struct thread *thread)
{
    for (size_t i = 0; thread->process->thread_count > 1 && i < tasks->threads.count; i++) {
        const struct thread *other = tasks->threads.items[i];
        if (other != thread && other->process == thread->process && !other->ended_ns)
            return true;
    }
    return false;
}

/* The kernel takes the events off a process that runs a set-user-ID program, and reports that as an
 * exit. If new ones can be opened on it, it lives; unless a sibling has taken over its id by exec.
 */
static void take_exit(struct engine *engine, struct thread *thread, uint64_t time_ns)
{
    if (!thread)
        return;
    bool was_brief = time_ns - watch_of(engine, thread)->started_ns < engine->period_ns;
    unsigned *score = &thread->process->brief_threads;
    *score = was_brief ? (unsigned)min_u64(*score + 1, 4 * BRIEF_THREADS_FOR_ALL) : *score * 3 / 4;
    struct task_stat stat;
    if (!thread_is_main(thread) || has_live_siblings(engine->tasks, thread) ||
        engine->spare_fds < engine->perf.rings.count ||
        perf_events_add_thread(&engine->perf, thread->tid) != 0 ||
        !procfs_stat(thread->tid, thread->tid, &stat)) {
        thread_end(engine->tasks, thread, time_ns);
        return;
    }
    engine->spare_fds -= engine->perf.rings.count;
    perf_events_enable(&engine->perf, engine->perf_enabled);
    waits_flush(engine, thread, 0);
    tasks_exec(engine->tasks, thread->process, stat.name, time_ns);
    watch_of(engine, tasks_thread(engine->tasks, thread->tid))->event_ids.count = 0;
    engine->perf_missed_records = true;
}

void perf_take_news(struct engine *engine, const struct perf_event_header *header,
                    const uint8_t *body, uint64_t time_ns)
{
    struct task_record task;
    uint64_t lost[2];
    memcpy(&task, body, sizeof task);
    memcpy(lost, body, sizeof lost);
    switch (header->type) {
    case PERF_RECORD_MMAP2:
        take_mapping(engine, body, header->size - sizeof *header);
        break;
    case PERF_RECORD_COMM:
        take_name(engine, body, header->misc & PERF_RECORD_MISC_COMM_EXEC, time_ns);
        break;
    case PERF_RECORD_FORK:
        take_birth(engine, &task, time_ns);
        break;
    case PERF_RECORD_EXIT:
        take_exit(engine, tasks_thread(engine->tasks, (pid_t)task.tid), time_ns);
        break;
    case PERF_RECORD_THROTTLE:
        spr_write_note(
            engine->output.writer, 0,
            "the kernel held samples back, above kernel.perf_event_max_sample_rate; lower --rate");
        break;
    case PERF_RECORD_LOST:
        engine->counts.lost += engine->active ? lost[1] : 0;
        engine->perf_missed_records = true;
        break;
    default:
        break;
    }
}
