#include "target/discovery.h"

#include "base/clock.h"
#include "base/numbers.h"

enum {
    PROBES_PER_POLL = 24,
    MAX_BACKLOG = 256,
    TRIES = 4,
    SCAN_COST_FACTOR = 200, /* scans take at most this fraction of the time */
};
#define MIN_SCAN_INTERVAL_NS (50 * MILLISECOND)

static pid_t read_last_pid(const struct discovery *discovery)
{
    char text[128];
    const char *last =
        procfs_reread(discovery->last_pid_fd, text, sizeof text) ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

void discovery_init(struct discovery *discovery, bool adopts)
{
    *discovery = (struct discovery){.last_pid_fd = procfs_open("loadavg"), .adopts = adopts};
    discovery->probed_up_to = read_last_pid(discovery);
    procfs_children(getpid(), getpid(), &discovery->old_children);
}

void discovery_deinit(struct discovery *discovery)
{
    fd_close(&discovery->last_pid_fd);
    vec_deinit(&discovery->unborn);
    vec_deinit(&discovery->old_children);
}

static void add_child(struct tasks *tasks, pid_t pid, pid_t parent_pid)
{
    struct task_stat stat;
    /* sprof descends from the target when it attaches to its own shell. */
    if (pid != getpid() && !tasks_process(tasks, pid) && procfs_stat(pid, pid, &stat) &&
        !stat.exited)
        tasks_add_thread(tasks, tasks_add_process(tasks, pid, parent_pid), pid, stat.name);
}

static void add_children(const struct discovery *discovery, struct tasks *tasks, pid_t pid,
                         pid_t tid)
{
    pid_list children = {0};
    procfs_children(pid, tid, &children);
    vec_each(child, &children)
        if (!pid_list_has(&discovery->old_children, *child))
            add_child(tasks, *child, pid);
    vec_deinit(&children);
}

static void add_every_process(struct tasks *tasks)
{
    pid_list pids = {0};
    procfs_processes(&pids);
    vec_each(pid, &pids)
        if (!tasks_process(tasks, *pid))
            tasks_find_process(tasks, *pid);
    vec_deinit(&pids);
}

void discovery_scan(struct discovery *discovery, struct tasks *tasks)
{
    uint64_t started_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    discovery->probed_up_to = read_last_pid(discovery);
    bool finds_children = tasks->follow_children && tasks->scope == SCOPE_FAMILY;
    if (tasks->scope == SCOPE_MACHINE)
        add_every_process(tasks);
    if (finds_children && discovery->adopts)
        add_children(discovery, tasks, getpid(), getpid());
    /* Both lists grow meanwhile, which is how grandchildren are reached. */
    for (size_t process = 0, thread = 0; process < tasks->processes.count; process++) {
        tasks_find_threads(tasks, tasks->processes.items[process]);
        for (; finds_children && thread < tasks->threads.count; thread++)
            add_children(discovery, tasks, tasks->threads.items[thread]->process->pid,
                         tasks->threads.items[thread]->tid);
    }
    uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns;
    discovery->scan_due_ns =
        clock_now_ns() + max_u64(MIN_SCAN_INTERVAL_NS, cost_ns * SCAN_COST_FACTOR);
}

/* False if the id does not show in /proc: it has ended already, or its fork is not complete. */
static bool probe(const struct discovery *discovery, struct tasks *tasks, pid_t id)
{
    struct task_status status;
    if (tasks_thread(tasks, id))
        return true;
    if (!procfs_status(id, &status))
        return false;
    struct process *process = tasks_process(tasks, status.pid);
    bool has_our_parent = tasks_process(tasks, status.parent_pid) ||
                          (discovery->adopts && status.parent_pid == getpid());
    if (process)
        tasks_find_thread(tasks, process, id);
    else if (tasks->follow_children && has_our_parent)
        add_child(tasks, status.pid, status.parent_pid);
    return true;
}

void discovery_poll(struct discovery *discovery, struct tasks *tasks, uint64_t now_ns)
{
    for (size_t i = discovery->unborn.count; i-- > 0;) {
        struct unborn *unborn = &discovery->unborn.items[i];
        if (probe(discovery, tasks, unborn->pid) || --unborn->tries_left == 0)
            vec_swap_remove(&discovery->unborn, i);
    }
    pid_t last = read_last_pid(discovery);
    if (last < discovery->probed_up_to || last - discovery->probed_up_to > MAX_BACKLOG) {
        /* The ids have wrapped, or come faster than probes. A scan finds those that last. */
        discovery->probed_up_to = last > PROBES_PER_POLL ? last - PROBES_PER_POLL : 0;
        discovery->scan_due_ns = min_u64(discovery->scan_due_ns, now_ns + MIN_SCAN_INTERVAL_NS);
    }
    for (int i = 0; i < PROBES_PER_POLL && discovery->probed_up_to < last; i++) {
        pid_t id = ++discovery->probed_up_to;
        if (!probe(discovery, tasks, id) && last - id < TRIES)
            vec_push(&discovery->unborn, (struct unborn){id, TRIES});
    }
    if (now_ns >= discovery->scan_due_ns)
        discovery_scan(discovery, tasks);
}
