#include "target/tasks.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "target/memory_image.h"

void tasks_add_root(struct tasks *tasks, pid_t pid)
{
    struct process *root = tasks_find_process(tasks, pid);
    if (!root)
        return;
    tasks->root_count += !root->is_root;
    root->is_root = true;
}

void process_deinit(struct process *process)
{
    attachments_deinit(&process->attachments);
    address_space_clear(&process->space);
    free(process->command);
}

static void process_destroy(struct process *process)
{
    process_deinit(process);
    free(process);
}

static void thread_destroy(struct thread *thread)
{
    attachments_deinit(&thread->attachments);
    free(thread);
}

void tasks_deinit(struct tasks *tasks)
{
    vec_each(thread, &tasks->threads)
        thread_destroy(*thread);
    vec_each(process, &tasks->processes)
        process_destroy(*process);
    vec_deinit(&tasks->threads);
    vec_deinit(&tasks->processes);
    map_deinit(&tasks->by_pid);
    map_deinit(&tasks->by_tid);
    module_cache_deinit(&tasks->modules);
}

struct process *tasks_add_process(struct tasks *tasks, pid_t pid, pid_t parent_pid)
{
    struct process *process = tasks_process(tasks, pid);
    if (process)
        return process;
    process = ecalloc(1, sizeof *process);
    *process = (struct process){.pid = pid, .parent_pid = parent_pid};
    map_put_pointer(&tasks->by_pid, (uint64_t)pid, process);
    return *vec_push(&tasks->processes, process);
}

struct thread *tasks_add_thread(struct tasks *tasks, struct process *process, pid_t tid,
                                const char *name)
{
    struct thread *thread = tasks_thread(tasks, tid);
    if (thread && !thread->ended_ns)
        return thread;
    thread = ecalloc(1, sizeof *thread);
    *thread = (struct thread){.tid = tid, .process = process, .cpu = -1};
    thread_rename(thread, name);
    if (!process->name[0])
        memcpy(process->name, thread->name, sizeof process->name);
    process->thread_count++;
    tasks->threads_added++;
    map_put_pointer(&tasks->by_tid, (uint64_t)tid, thread);
    return *vec_push(&tasks->threads, thread);
}

void tasks_find_thread(struct tasks *tasks, struct process *process, pid_t tid)
{
    struct task_stat stat;
    if (process->has_left || tasks_thread(tasks, tid) || !procfs_stat(process->pid, tid, &stat) ||
        stat.exited || stat.is_exiting)
        return;
    tasks_add_thread(tasks, process, tid, stat.name)->found_running = stat.running;
    process->has_only_ticks |= stat.in_kernel_only && tid == process->pid;
}

void tasks_find_threads(struct tasks *tasks, struct process *process)
{
    pid_list tids = {0};
    procfs_threads(process->pid, &tids);
    vec_each(tid, &tids)
        tasks_find_thread(tasks, process, *tid);
    vec_deinit(&tids);
}

struct process *tasks_find_process(struct tasks *tasks, pid_t pid)
{
    struct task_status status;
    if (!procfs_status(pid, &status) || status.pid != pid || procfs_process_has_ended(pid))
        return NULL;
    struct process *process = tasks_add_process(tasks, pid, status.parent_pid);
    memcpy(process->name, status.name, sizeof process->name);
    process->has_only_ticks |= pid == getpid();
    tasks_find_threads(tasks, process);
    tasks->needs_sweep = true; /* it may have no thread left */
    return process;
}

void tasks_disown(struct tasks *tasks, struct process *process, uint64_t time_ns)
{
    tasks_settle_cpu(tasks, process);
    process->has_left = true;
    vec_each(thread, &tasks->threads)
        if ((*thread)->process == process)
            thread_end(tasks, *thread, time_ns);
}

void thread_rename(struct thread *thread, const char *name)
{
    snprintf(thread->name, sizeof thread->name, "%s", name);
}

void thread_end(struct tasks *tasks, struct thread *thread, uint64_t time_ns)
{
    tasks->needs_sweep = true;
    if (!thread->ended_ns)
        thread->ended_ns = time_ns;
}

void tasks_exec(struct tasks *tasks, struct process *process, const char *name, uint64_t time_ns)
{
    vec_each(thread, &tasks->threads)
        if ((*thread)->process == process && (*thread)->tid != process->pid)
            thread_end(tasks, *thread, time_ns);
    struct thread *leader = tasks_add_thread(tasks, process, process->pid, name);
    thread_rename(leader, name);
    memcpy(process->name, leader->name, sizeof process->name);
    address_space_clear(&process->space);
    free(TAKE(process->command));
    process->image_stamp = 0;
    process->has_only_ticks = false;
    attachments_end_at_exec(&process->attachments);
    attachments_end_at_exec(&leader->attachments);
}

void process_read_command(struct process *process)
{
    if (process->command || task_is_gone(process->pid))
        return;
    AUTO_FREE char *command = procfs_command_line(process->pid);
    struct task_stat stat;
    if (command && procfs_stat(process->pid, process->pid, &stat) && stat.is_loaded &&
        text_equal(stat.name, process->name)) {
        process->command = TAKE(command);
        struct rank rank = rank_read(process->pid);
        process->rank = rank.number ? rank : process->rank;
    }
}

/* The auxiliary vector holds addresses that each exec draws afresh. The file is for programs that
 * run without randomisation. */
uint64_t task_image_stamp(pid_t tid)
{
    char vector[1024] = {0};
    char link[32];
    struct stat program;
    snprintf(link, sizeof link, "/proc/%d/exe", tid);
    if (!procfs_read(vector, sizeof vector, "%d/auxv", tid) || !vector[0] ||
        stat(link, &program) != 0)
        return 0;
    return (hash_bytes(vector, sizeof vector) + 2 * program.st_ino) | 1;
}

bool tasks_refresh(struct tasks *tasks, struct thread *thread)
{
    struct process *process = thread->process;
    uint64_t stamp = task_image_stamp(thread->tid);
    struct task_stat stat;
    if (!stamp || !procfs_stat(process->pid, process->pid, &stat))
        return false;
    if (process->image_stamp && stamp != process->image_stamp)
        tasks_exec(tasks, process, stat.name, clock_now_ns());
    if (!process->command)
        memcpy(process->name, stat.name, sizeof process->name);
    if (thread->tid == process->pid)
        thread_rename(thread, stat.name);
    process->image_stamp = stamp;
    process_read_command(process);
    if (!address_space_refresh(&process->space, &tasks->modules, thread->tid))
        return false;
    /* After an exec meanwhile, that is the next program's code, and would keep this one's name. */
    struct task_stat after;
    if (procfs_stat(process->pid, process->pid, &after) && !text_equal(after.name, stat.name) &&
        task_image_stamp(thread->tid) != stamp)
        address_space_clear(&process->space);
    return true;
}

static void remove_process(struct tasks *tasks, size_t index)
{
    struct process *process = tasks->processes.items[index];
    tasks_settle_cpu(tasks, process);
    if (tasks->see_removal)
        tasks->see_removal(tasks->removal_context, process);
    tasks->root_count -= process->is_root;
    map_remove(&tasks->by_pid, (uint64_t)process->pid);
    vec_swap_remove(&tasks->processes, index);
    process_destroy(process);
}

void tasks_sweep(struct tasks *tasks, uint64_t before_ns,
                 void (*forget)(void *context, struct thread *thread), void *context)
{
    if (!tasks->needs_sweep)
        return;
    tasks->needs_sweep = false;
    for (size_t i = tasks->threads.count; i-- > 0;) {
        struct thread *thread = tasks->threads.items[i];
        tasks->needs_sweep |= thread->ended_ns >= before_ns;
        if (!thread->ended_ns || thread->ended_ns >= before_ns)
            continue;
        forget(context, thread);
        if (tasks_thread(tasks, thread->tid) == thread)
            map_remove(&tasks->by_tid, (uint64_t)thread->tid);
        thread->process->thread_count--;
        vec_swap_remove(&tasks->threads, i);
        thread_destroy(thread);
    }
    for (size_t i = tasks->processes.count; i-- > 0;) {
        struct process *process = tasks->processes.items[i];
        if (process->thread_count)
            continue;
        tasks->needs_sweep = true;
        /* Its last known thread may have left others, or one may be taking over by exec. */
        if (process->has_left || procfs_process_has_ended(process->pid))
            remove_process(tasks, i);
        else
            tasks_find_threads(tasks, process);
    }
}

size_t thread_read_memory(const void *thread, uint64_t address, void *bytes, size_t size)
{
    return memory_read(((const struct thread *)thread)->tid, address, bytes, size);
}
