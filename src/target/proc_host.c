#include "target/proc_host.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "target/access.h"

enum {
    RESERVED_FDS = 40, /* for sprof's files, sockets and debug information */
    SCHED_HEAD_BYTES = 320,
};

struct thread_files {
    struct proc_host *host;
    int schedstat_fd, syscall_fd, sched_fd;
    uint64_t found_ns, refreshed_ns;
    bool is_unreadable;
    bool may_be_waking; /* it was let go from a stop, and has not been seen to move since */
};

static void close_kept(struct proc_host *host, int *fd)
{
    host->spare_fds += *fd >= 0;
    fd_close(fd);
}

static void thread_files_deinit(void *state)
{
    struct thread_files *files = state;
    close_kept(files->host, &files->schedstat_fd);
    close_kept(files->host, &files->syscall_fd);
    close_kept(files->host, &files->sched_fd);
}

static struct thread_files *files_of(struct host *host, struct thread *thread)
{
    static const struct attachment_type type = {.size = sizeof(struct thread_files),
                                                .deinit = thread_files_deinit};
    struct thread_files *files = attachment_get(&thread->attachments, &type);
    if (!files->host)
        *files = (struct thread_files){.host = (struct proc_host *)host,
                                       .schedstat_fd = -1,
                                       .syscall_fd = -1,
                                       .sched_fd = -1,
                                       .found_ns = clock_now_ns()};
    return files;
}

static void mark_unreadable(struct thread_files *files, struct thread *thread, int errnum)
{
    struct task_stat stat;
    if (procfs_has_ended(thread->process->pid, thread->tid, &stat)) {
        thread_end(files->host->tasks, thread, clock_now_ns());
    } else if (!files->is_unreadable && (errnum == EPERM || errnum == EACCES)) {
        AUTO_FREE char *barrier = access_explain_denial(thread->tid);
        notes_add(files->host->notes, "%s of %s could not be seen: %s", files->host->at_stake,
                  stat.name, barrier);
    }
    files->is_unreadable = true;
}

/* Keeping a file open makes a read four times as fast, so that is done while descriptors last. */
static bool read_task_file(struct thread_files *files, struct thread *thread, const char *name,
                           int *kept, char *text, size_t room)
{
    if (*kept >= 0 && procfs_reread(*kept, text, room))
        return true;
    /* A kept file goes stale when another thread takes over this id by exec. */
    close_kept(files->host, kept);
    AUTO_CLOSE int fd = procfs_open("%d/task/%d/%s", thread->process->pid, thread->tid, name);
    if (!procfs_reread(fd, text, room)) {
        mark_unreadable(files, thread, errno);
        return false;
    }
    if (files->host->spare_fds) {
        files->host->spare_fds--;
        *kept = fd_take(&fd);
    }
    return true;
}

static bool read_times(struct host *host, struct thread *thread, struct sched_times *times)
{
    char text[80];
    struct thread_files *files = files_of(host, thread);
    return read_task_file(files, thread, "schedstat", &files->schedstat_fd, text, sizeof text) &&
           procfs_parse_schedstat(text, times);
}

void proc_host_see_release(struct proc_host *host, struct thread *thread)
{
    files_of(&host->host, thread)->may_be_waking = true;
}

/* Until its CPU takes up a thread that has been woken, only its stat shows that it waits no more.
 */
static bool is_waking(struct thread_files *files, const struct thread *thread)
{
    struct task_stat stat;
    if (files->may_be_waking)
        files->may_be_waking =
            procfs_stat(thread->process->pid, thread->tid, &stat) && stat.running;
    return files->may_be_waking;
}

static enum thread_state read_state(struct host *host, struct thread *thread,
                                    struct blocked_call *call)
{
    char text[256];
    struct thread_files *files = files_of(host, thread);
    if (!read_task_file(files, thread, "syscall", &files->syscall_fd, text, sizeof text))
        return THREAD_UNREADABLE;
    files->is_unreadable = false;
    if (!procfs_parse_syscall(text, call)) {
        files->may_be_waking = false;
        return THREAD_RUNNING;
    }
    if (call->pc)
        return is_waking(files, thread) ? THREAD_RUNNING : THREAD_BLOCKED;
    mark_unreadable(files, thread, 0); /* a zombie, or a worker that never leaves the kernel */
    return THREAD_UNREADABLE;
}

static bool read_switches(struct host *host, struct thread *thread, struct switch_counts *counts)
{
    (void)host;
    return procfs_switches(thread->process->pid, thread->tid, counts);
}

static void read_own_file(const char *name, int *kept, char *text, size_t room)
{
    if (*kept < 0)
        *kept = procfs_open("thread-self/%s", name);
    procfs_reread(*kept, text, room);
}

/* The scheduler reads its clock once for a switch, and stamps both threads with that time. */
static bool read_arrival(struct host *host, struct arrival *arrival)
{
    char text[SCHED_HEAD_BYTES];
    read_own_file("sched", &((struct proc_host *)host)->own_sched_fd, text, sizeof text);
    *arrival = (struct arrival){.cpu = sched_getcpu(), .switch_ns = procfs_parse_sched_stamp(text)};
    return arrival->switch_ns;
}

static uint64_t own_queued_ns(struct host *host)
{
    char text[80];
    struct sched_times times;
    read_own_file("schedstat", &((struct proc_host *)host)->own_schedstat_fd, text, sizeof text);
    return procfs_parse_schedstat(text, &times) ? times.queued_ns : 0;
}

static uint64_t read_departure_ns(struct host *host, struct thread *thread)
{
    char text[SCHED_HEAD_BYTES];
    struct thread_files *files = files_of(host, thread);
    bool is_read = read_task_file(files, thread, "sched", &files->sched_fd, text, sizeof text);
    return is_read ? procfs_parse_sched_stamp(text) : 0;
}

static void refresh(struct host *host, struct thread *thread, bool with_name, uint64_t most_age_ns)
{
    /* Threads mostly name themselves as they start, so a young one is asked more often. */
    struct thread_files *files = files_of(host, thread);
    uint64_t interval_ns =
        min_u64(saturating_sub(files->refreshed_ns, files->found_ns), most_age_ns);
    uint64_t now_ns = clock_now_ns();
    struct task_stat stat;
    if (now_ns < files->refreshed_ns + interval_ns ||
        !procfs_stat(thread->process->pid, thread->tid, &stat))
        return;
    files->refreshed_ns = now_ns;
    thread->cpu = stat.cpu;
    thread->system_ns = stat.system_ns;
    thread->is_kernel_only = stat.in_kernel_only;
    if (with_name)
        thread_rename(thread, stat.name);
}

static uint64_t now_ns(struct host *host)
{
    (void)host;
    return clock_now_ns();
}

static uint64_t process_cpu_ns(struct host *host, const struct process *process)
{
    (void)host;
    clockid_t clock;
    return clock_getcpuclockid(process->pid, &clock) == 0 ? clock_read_ns(clock) : 0;
}

static void find_tasks(struct host *base)
{
    struct proc_host *host = (struct proc_host *)base;
    discovery_poll(&host->discovery, host->tasks, clock_now_ns());
}

void proc_host_init(struct proc_host *host, struct tasks *tasks, const struct notes *notes,
                    bool adopts)
{
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    *host = (struct proc_host){.host = {.now_ns = now_ns,
                                        .read_times = read_times,
                                        .read_state = read_state,
                                        .read_switches = read_switches,
                                        .read_arrival = read_arrival,
                                        .own_queued_ns = own_queued_ns,
                                        .read_departure_ns = read_departure_ns,
                                        .refresh = refresh,
                                        .process_cpu_ns = process_cpu_ns,
                                        .find_tasks = find_tasks},
                               .tasks = tasks,
                               .notes = notes,
                               .own_sched_fd = -1,
                               .own_schedstat_fd = -1,
                               .spare_fds = saturating_sub(descriptors.rlim_cur, RESERVED_FDS),
                               .at_stake = "the stacks"};
    discovery_init(&host->discovery, adopts);
}

void proc_host_deinit(struct proc_host *host)
{
    if (!host->tasks)
        return;
    discovery_deinit(&host->discovery);
    fd_close(&host->own_sched_fd);
    fd_close(&host->own_schedstat_fd);
}
