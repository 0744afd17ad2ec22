/* Puts a timer's perf events on the followed threads, and on new CPUs. */
#include <errno.h>

#include "base/clock.h"
#include "base/cpus.h"
#include "base/numbers.h"
#include "samplers/timer.h"
#include "target/access.h"

enum {
    MAX_ATTACH_PASSES = 8
};

static void tell_of_process(struct timer *timer, struct process *process, bool is_followed)
{
    if (timer->hooks->follow)
        timer->hooks->follow(timer, process, is_followed);
    if (is_followed && timer->hooks->see_mappings)
        timer->hooks->see_mappings(timer, process);
}

static int open_on_thread(struct timer *timer, const struct perf_config *config,
                          const struct thread *thread)
{
    struct perf_events *events = &timer->events;
    bool is_first = !events->rings.count;
    int errnum = is_first ? perf_events_init(events, config, thread->tid)
                          : perf_events_add_thread(events, thread->tid);
    if (errnum && is_first)
        perf_events_deinit(events);
    tell_of_process(timer, thread->process, true);
    /* A child that belongs to someone else is left out, like one that has just exited. */
    return errnum == ESRCH || (errnum == EACCES && !thread->process->is_root) ? 0 : errnum;
}

static int open_on_threads(struct timer *timer, const struct perf_config *config)
{
    struct proc_host *host = timer->host;
    struct tasks *tasks = host->tasks;
    size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    size_t done = 0;
    for (int pass = 0; pass < MAX_ATTACH_PASSES && done < tasks->threads.count; pass++) {
        if (tasks->threads.count * cpus > host->spare_fds)
            return EMFILE;
        for (; done < tasks->threads.count; done++) {
            int errnum = open_on_thread(timer, config, tasks->threads.items[done]);
            if (errnum)
                return errnum;
        }
        /* A thread may have started another before its own events were open. */
        if (!config->start_at_exec)
            discovery_scan(&host->discovery, tasks);
    }
    if (timer->events.rings.count)
        return 0;
    if (tasks->scope != SCOPE_CGROUP)
        return ESRCH;
    return perf_events_init(&timer->events, config, PERF_NO_THREAD);
}

int timer_open(struct timer *timer, const struct perf_config *config)
{
    struct proc_host *host = timer->host;
    int errnum = host->tasks->scope == SCOPE_MACHINE
                     ? perf_events_init(&timer->events, config, PERF_EVERY_THREAD)
                     : open_on_threads(timer, config);
    if (errnum)
        perf_events_deinit(&timer->events);
    host->spare_fds = saturating_sub(host->spare_fds, timer->events.fds.count);
    timer->base.reports_tasks = config->start_at_exec;
    timer->clock_shift_ns = procfs_kernel_clock_shift_ns();
    timer->paused_ns = clock_now_ns();
    timer->cpus_checked_ns = timer->paused_ns;
    return errnum;
}

/* Threads that started on that CPU went unreported, so they are looked for first. */
static int open_on_cpu(struct timer *timer, size_t cpu)
{
    struct proc_host *host = timer->host;
    if (host->tasks->scope == SCOPE_MACHINE)
        return perf_events_add_on_cpu(&timer->events, PERF_EVERY_THREAD, (int)cpu);
    size_t done = 0;
    for (int pass = 0; pass < MAX_ATTACH_PASSES; pass++) {
        discovery_scan(&host->discovery, host->tasks);
        if (done == host->tasks->threads.count)
            break;
        for (; done < host->tasks->threads.count; done++) {
            if (!host->spare_fds)
                return EMFILE;
            host->spare_fds--;
            int errnum = perf_events_add_on_cpu(&timer->events,
                                                host->tasks->threads.items[done]->tid, (int)cpu);
            if (errnum && errnum != ESRCH)
                return errnum;
        }
    }
    return 0;
}

static void add_cpu(struct timer *timer, size_t cpu)
{
    CPU_SET(cpu, &timer->events.cpus);
    int errnum = open_on_cpu(timer, cpu);
    perf_events_enable(&timer->events, true);
    timer->has_missed_records = true;
    if (!errnum)
        return;
    AUTO_FREE char *cause = access_explain_perf(errnum);
    notes_add(timer->host->notes,
              "CPU %zu came online and was not sampled, as it got no perf events: %s", cpu, cause);
}

/* The events of a whole CPU end for good when it goes offline, and those of a thread do not. */
void timer_see_offline_cpus(struct timer *timer, const cpu_set_t *cpus)
{
    cpu_set_t ended;
    CPU_AND(&ended, &timer->events.cpus, cpus);
    if (timer->host->tasks->scope == SCOPE_MACHINE)
        CPU_XOR(&timer->events.cpus, &timer->events.cpus, &ended);
}

void timer_follow_cpus(struct timer *timer)
{
    const struct tasks *tasks = timer->host->tasks;
    if (timer->hooks->see_cpus)
        timer->hooks->see_cpus(timer);
    if (!tasks->threads.count)
        return;
    if (tasks->scope == SCOPE_MACHINE) {
        cpu_set_t offline = cpus_online();
        CPU_AND(&offline, &offline, &timer->events.cpus);
        CPU_XOR(&offline, &offline, &timer->events.cpus);
        timer_see_offline_cpus(timer, &offline);
    }
    cpu_set_t cpus = perf_events_new_cpus(&timer->events, tasks->threads.items[0]->tid);
    for (size_t cpu = 0; CPU_COUNT(&cpus); cpu++) {
        if (CPU_ISSET(cpu, &cpus))
            add_cpu(timer, cpu);
        CPU_CLR(cpu, &cpus);
    }
}

void timer_catch_up(struct timer *timer)
{
    struct tasks *tasks = timer->host->tasks;
    discovery_scan(&timer->host->discovery, tasks);
    struct map refreshed = {0};
    for (size_t i = 0; i < tasks->threads.count; i++) {
        struct thread *thread = tasks->threads.items[i];
        uint64_t pid = (uint64_t)thread->process->pid;
        if (map_get(&refreshed, pid).number || thread->process->has_left ||
            !tasks_refresh(tasks, thread))
            continue;
        map_put_number(&refreshed, pid, 1);
        tell_of_process(timer, thread->process, true);
    }
    map_deinit(&refreshed);
    timer->has_missed_records = false;
}

struct thread *timer_find_task(struct timer *timer, pid_t pid, pid_t tid)
{
    struct tasks *tasks = timer->host->tasks;
    struct process *process = tasks_process(tasks, pid);
    bool is_new = !process;
    if (is_new)
        process = tasks_find_process(tasks, pid);
    if (!process || process->has_left)
        return NULL;
    tasks_find_thread(tasks, process, tid);
    struct thread *thread = tasks_thread(tasks, tid);
    if (thread && is_new)
        tasks_refresh(tasks, thread);
    return thread;
}

/* Gives 0 or an errno. */
static int open_on_process(struct timer *timer, struct process *process)
{
    struct proc_host *host = timer->host;
    struct tasks *tasks = host->tasks;
    size_t done = 0;
    for (int pass = 0; pass < MAX_ATTACH_PASSES && done < tasks->threads.count; pass++) {
        for (; done < tasks->threads.count; done++) {
            const struct thread *thread = tasks->threads.items[done];
            if (thread->process != process)
                continue;
            if (host->spare_fds < timer->events.rings.count)
                return EMFILE;
            host->spare_fds -= timer->events.rings.count;
            int errnum = perf_events_add_thread(&timer->events, thread->tid);
            if (errnum && errnum != ESRCH)
                return errnum;
        }
        tasks_find_threads(tasks, process);
    }
    return 0;
}

void timer_adopt(struct sampler *base, struct process *process)
{
    struct timer *timer = (struct timer *)base;
    timer->host->spare_fds += perf_events_close_ended(&timer->events);
    int errnum = open_on_process(timer, process);
    perf_events_enable(&timer->events, base->reports_tasks);
    tell_of_process(timer, process, !errnum);
    if (!errnum)
        return;
    AUTO_FREE char *cause = access_explain_perf(errnum);
    notes_add(timer->host->notes, "%s was not sampled, as it got no perf events: %s", process->name,
              cause);
}

/* Its events stay, as inherited ones must; their records are of no known thread. */
void timer_disown(struct sampler *base, struct process *process)
{
    tell_of_process((struct timer *)base, process, false);
}
