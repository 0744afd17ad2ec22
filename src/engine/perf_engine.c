/* Turns the kernel's records into samples, and into what is known of threads and mappings. */
#include <errno.h>
#include <sys/sysmacros.h>

#include "engine/state.h"
#include "unwind/table.h"

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),
    /* Two cut stacks within this many samples hand a thread over to ptrace. */
    CUT_PENALTY = 200,
    DEEP_THREADS_FOR_ALL = 2,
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
    watch_of(engine, thread)->source = engine->perf.source_count;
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
    engine->perf_enabled = engine->has_perf && engine->config.launched;
    vec_each(thread, &engine->tasks->threads)
        watch_of(engine, *thread)->by_ptrace = !engine->has_perf;
    return errnum || engine->has_perf ? errnum : ESRCH;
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
    } else if (thread) {
        thread_rename(thread, record.name);
    }
}

struct task_record {
    uint32_t pid, parent_pid, tid, parent_tid;
};

static void take_birth(struct engine *engine, const struct task_record *record)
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
    }
    if (record->pid == record->tid)
        engine->lively_until_ns = clock_now_ns() + LIVELY_NS;
    struct watch *watch = watch_of(
        engine, tasks_add_thread(engine->tasks, process, (pid_t)record->tid, parent->name));
    if (!watch->source)
        watch->source = watch_of(engine, parent)->source;
    /* A short thread would be gone before its own stacks had shown that it needs ptrace. */
    watch->by_ptrace |= process->deep_threads >= DEEP_THREADS_FOR_ALL;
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
    struct task_stat stat;
    if (thread->tid != thread->process->pid || has_live_siblings(engine->tasks, thread) ||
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
    watch_of(engine, tasks_thread(engine->tasks, thread->tid))->source = engine->perf.source_count;
    engine->perf_missed_records = true;
}

static void take_other(struct engine *engine, const struct perf_event_header *header,
                       const uint8_t *body, uint64_t time_ns)
{
    struct task_record task;
    uint64_t lost[2];
    memcpy(&task, body, sizeof task);
    memcpy(lost, body, sizeof lost);
    switch (header->type) {
    case PERF_RECORD_MMAP2:
        take_mapping(engine, body, header->size - HEADER_SIZE);
        break;
    case PERF_RECORD_COMM:
        take_name(engine, body, header->misc & PERF_RECORD_MISC_COMM_EXEC, time_ns);
        break;
    case PERF_RECORD_FORK:
        take_birth(engine, &task);
        break;
    case PERF_RECORD_EXIT:
        take_exit(engine, tasks_thread(engine->tasks, (pid_t)task.tid), time_ns);
        break;
    case PERF_RECORD_LOST:
        engine->counts.lost += engine->active ? lost[1] : 0;
        engine->perf_missed_records = true;
        break;
    default:
        break;
    }
}

/* In an exec the registers are still the old program's, and its memory is gone. */
static bool is_in_exec(const struct engine *engine, const struct thread *thread,
                       const struct stack_copy *copy)
{
    uint64_t pc = engine->stacks.walk.addresses.items[0];
    const struct mapping *mapping = address_space_find(&thread->process->space, pc);
    if (!mapping || copy->windows[0].size || !mapping->region.table)
        return !mapping;
    pc -= mapping->region.bias;
    struct code code = elf_file_segment(unwind_table_file(mapping->region.table), pc);
    return arch_is_syscall(&code, pc - 2);
}

static void hand_over_to_ptrace(struct engine *engine, struct thread *thread)
{
    struct watch *watch = thread->watch;
    if (engine->config.kind != ENGINE_AUTO || watch->refusals ||
        !watch_read_times(engine, thread, &watch->times))
        return;
    thread->process->deep_threads++;
    watch->by_ptrace = watch->was_on_cpu = true;
    watch->cut_score = watch->small_stacks = 0;
    watch->span_from_ns = watch->switched_ns = engine->look_due_ns = clock_now_ns();
    watch->cpu_budget = (struct time_budget){.counted_ns = watch->times.cpu_ns};
    waits_flush(engine, thread, 0);
    watch->wait.stack = 0;
}

/* Whether the latest walk was cut short by the kernel's copy, and ptrace takes the thread's samples
 * from now on. */
static bool is_retaken(struct engine *engine, struct thread *thread)
{
    struct watch *watch = thread->watch;
    if (engine->stacks.walk.end != WALK_COPY_ENDED) {
        watch->cut_score -= watch->cut_score > 0;
        return false;
    }
    engine->lively_until_ns = clock_now_ns() + LIVELY_NS;
    if (!watch->by_ptrace &&
        ((watch->cut_score += CUT_PENALTY) > CUT_PENALTY || thread->process->deep_threads))
        hand_over_to_ptrace(engine, thread);
    return watch->by_ptrace;
}

/* 0 if the sample is not to be kept. */
static uint32_t sample_stack(struct engine *engine, struct thread *thread,
                             const struct perf_ring *ring, bool in_kernel)
{
    size_t at = HEADER_SIZE + PERF_IDENTITY_SIZE;
    uint64_t abi = perf_ring_word(ring, at);
    if (abi == PERF_SAMPLE_REGS_ABI_32)
        note_foreign(engine, thread);
    if (abi != PERF_SAMPLE_REGS_ABI_64)
        return abi ? 0 : stacks_intern_pseudo(&engine->stacks, SPR_FRAME_KERNEL);
    uint64_t values[ARCH_REG_COUNT];
    for (size_t i = 0; i < ARCH_REG_COUNT; i++)
        values[i] = perf_ring_word(ring, at += 8);
    struct regs regs;
    arch_regs_from_perf(&regs, values);
    if (!regs.value[ARCH_REG_PC])
        return stacks_intern_pseudo(&engine->stacks, SPR_FRAME_KERNEL);
    size_t room = perf_ring_word(ring, at += 8);
    size_t size = room ? min_u64(perf_ring_word(ring, at + 8 + room), room) : 0;
    struct stack_copy copy = {{{regs.value[ARCH_REG_SP], size,
                                perf_ring_bytes(ring, at + 8, size, engine->spare_record)}}};
    stacks_walk(&engine->stacks, thread->process, &regs, &copy);
    bool in_exec = in_kernel && is_in_exec(engine, thread, &copy);
    if (in_exec ? engine->loading && thread->process->is_root : walk_is_loading(engine, thread)) {
        engine->counts.loading_cpu_ns += engine->period_ns;
        return 0;
    }
    if (in_exec)
        return stacks_intern_pseudo(&engine->stacks, SPR_FRAME_EXEC);
    if (is_retaken(engine, thread)) {
        engine->counts.discarded++;
        return 0;
    }
    return stacks_intern(&engine->stacks, thread->process, &thread->watch->trail);
}

static void take_sample(struct engine *engine, const struct perf_ring *ring, bool in_kernel,
                        uint64_t time_ns)
{
    struct thread *thread =
        tasks_thread(engine->tasks, (pid_t)(perf_ring_word(ring, HEADER_SIZE) >> 32));
    CPU_SET((size_t)ring->cpu, &engine->busy_cpus);
    if (!thread || !engine->active || time_ns < engine->resumed_ns ||
        !thread_is_chosen(engine, thread))
        return;
    struct watch *watch = watch_of(engine, thread);
    uint64_t source = map_get(&engine->perf.sources, perf_ring_word(ring, HEADER_SIZE + 16)).number;
    if (!watch->source)
        watch->source = source;
    bool was_by_ptrace = watch->by_ptrace == (time_ns >= watch->switched_ns);
    if (was_by_ptrace || source != watch->source)
        return;
    uint64_t odds = 1;
    if (engine->config.choice.mode == THREADS_MONTE_CARLO) {
        odds = engine->tasks->threads.count;
        if (random_below(&engine->random, odds))
            return;
        engine->thinned_samples++;
    }
    uint32_t stack = sample_stack(engine, thread, ring, in_kernel);
    if (stack)
        sample_running(engine, thread, stack, time_ns, engine->period_ns * odds);
}

/* The ring whose oldest record is the oldest of all, and no later than *time_ns. */
static struct perf_ring *oldest_ring(struct engine *engine, uint64_t *time_ns)
{
    struct perf_ring *oldest = NULL;
    vec_each(ring, &engine->perf.rings) {
        struct perf_event_header header;
        if (!perf_ring_peek(ring, &header))
            continue;
        size_t identity_at =
            header.type == PERF_RECORD_SAMPLE ? HEADER_SIZE : header.size - PERF_IDENTITY_SIZE;
        uint64_t written_ns = perf_ring_word(ring, identity_at + 8);
        if (written_ns <= *time_ns) {
            *time_ns = written_ns;
            oldest = ring;
        }
    }
    return oldest;
}

void perf_drain(struct engine *engine, uint64_t until_ns)
{
    vec_each(ring, &engine->perf.rings)
        perf_ring_refresh(ring);
    struct perf_ring *ring;
    struct perf_event_header header;
    for (uint64_t time_ns = until_ns;
         (ring = oldest_ring(engine, &time_ns)) && perf_ring_peek(ring, &header);
         time_ns = until_ns) {
        bool in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
        if (header.type == PERF_RECORD_SAMPLE)
            take_sample(engine, ring, in_kernel, time_ns);
        else
            take_other(
                engine, &header,
                perf_ring_bytes(ring, HEADER_SIZE, header.size - HEADER_SIZE, engine->spare_record),
                time_ns);
        perf_ring_drop(ring, header.size);
    }
    engine->drained_ns = until_ns;
    if (engine->perf_missed_records)
        perf_catch_up(engine);
}
