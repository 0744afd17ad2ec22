#include "record/affinity.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/cpus.h"

static struct error *cannot_move(const char *whom, const cpu_set_t *cpus, int errnum)
{
    AUTO_FREE char *list = cpus_format(cpus);
    if (errnum == EINVAL)
        return error_create(
            "cannot move %s to CPU %s: it is offline, or outside its cpuset; choose another", whom,
            list);
    return error_from_errno(errnum, "cannot move %s to CPU %s: %m", whom, list);
}

/* From /proc, so that threads which are too new to be known are included. */
static pid_list list_threads(const struct tasks *tasks)
{
    pid_list tids = {0};
    vec_each(process, &tasks->processes)
        procfs_threads((*process)->pid, &tids);
    return tids;
}

struct error *program_affinity_set(struct program_affinity *affinity, const struct tasks *tasks,
                                   const cpu_set_t *cpus)
{
    bool is_first = !affinity->own.count;
    int errnum = 0;
    pid_list tids = list_threads(tasks);
    vec_each(tid, &tids) {
        struct own_mask own = {.tid = *tid};
        if (is_first && sched_getaffinity(*tid, sizeof own.cpus, &own.cpus) == 0)
            vec_push(&affinity->own, own);
        if (sched_setaffinity(*tid, sizeof *cpus, cpus) == 0)
            sched_getaffinity(*tid, sizeof affinity->imposed, &affinity->imposed);
        else if (errno != ESRCH)
            errnum = errno;
    }
    vec_deinit(&tids);
    return errnum ? cannot_move("the program", cpus, errnum) : NULL;
}

void program_affinity_restore(struct program_affinity *affinity, const struct tasks *tasks)
{
    if (!affinity->own.count)
        return;
    pid_list tids = list_threads(tasks);
    vec_each(tid, &tids) {
        /* A thread that is newer than the change gets the main thread's. */
        const struct own_mask *own = affinity->own.items;
        vec_each(candidate, &affinity->own)
            own = candidate->tid == *tid ? candidate : own;
        cpu_set_t now;
        if (sched_getaffinity(*tid, sizeof now, &now) == 0 && CPU_EQUAL(&now, &affinity->imposed))
            sched_setaffinity(*tid, sizeof own->cpus, &own->cpus);
    }
    vec_deinit(&tids);
    affinity->own.count = 0;
}

void program_affinity_deinit(struct program_affinity *affinity)
{
    vec_deinit(&affinity->own);
}

/* Since Linux 6.12 a thread that asks for short time slices runs as soon as it wakes. It gets no
 * more of the CPU than before. Older kernels ignore the request. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {sizeof attributes, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
                    .runtime_ns = 100 * MICROSECOND};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void placement_init(struct placement *placement)
{
    sched_getaffinity(0, sizeof placement->allowed, &placement->allowed);
    placement->current = placement->allowed;
    placement->visited_cpu = -1;
    prctl(PR_SET_TIMERSLACK, MICROSECOND);
    ask_for_short_slices();
}

/* Gives 0 or an errno. */
static int move_sprof(struct placement *placement, const cpu_set_t *cpus)
{
    if (sched_setaffinity(0, sizeof *cpus, cpus) != 0)
        return errno;
    placement->current = *cpus;
    placement->visited_cpu = -1;
    pid_list tids = {0};
    procfs_threads(getpid(), &tids);
    vec_each(tid, &tids)
        sched_setaffinity(*tid, sizeof *cpus, cpus);
    vec_deinit(&tids);
    return 0;
}

struct error *placement_allow(struct placement *placement, const cpu_set_t *cpus)
{
    int errnum = move_sprof(placement, cpus);
    if (errnum)
        return cannot_move("sprof", cpus, errnum);
    placement->allowed = *cpus;
    return NULL;
}

void placement_avoid(struct placement *placement, const cpu_set_t *busy)
{
    cpu_set_t free_cpus;
    CPU_AND(&free_cpus, &placement->allowed, busy);
    CPU_XOR(&free_cpus, &placement->allowed, &free_cpus);
    const cpu_set_t *wanted = CPU_COUNT(&free_cpus) ? &free_cpus : &placement->allowed;
    if (!CPU_EQUAL(wanted, &placement->current))
        move_sprof(placement, wanted);
}

void placement_visit(struct placement *placement, int cpu)
{
    if (cpu == placement->visited_cpu)
        return;
    cpu_set_t cpus = placement->current;
    if (cpu >= 0) {
        CPU_ZERO(&cpus);
        CPU_SET((size_t)cpu, &cpus);
    }
    sched_setaffinity(0, sizeof cpus, &cpus);
    placement->visited_cpu = cpu;
}
