#include "samplers/cpu_ticks.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/cpus.h"

/* Gives 0 or an errno. */
static int open_on_cpu(struct cpu_ticks *ticks, size_t cpu)
{
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &ticks->attributes, -1, (int)cpu, -1,
                                     PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, ticks->program_fd) != 0)
        return errno == ENODEV ? 0 : errno; /* it is offline after all */
    if (ticks->is_on)
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    ticks->fds.items[cpu] = fd_take(&fd);
    return 0;
}

int cpu_ticks_follow_cpus(struct cpu_ticks *ticks)
{
    /* A container may show a list of online CPUs that is not the kernel's. */
    cpu_set_t cpus = cpus_online();
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        CPU_OR(&cpus, &cpus, &allowed);
    int errnum = 0;
    size_t left = (size_t)CPU_COUNT(&cpus);
    for (size_t cpu = 0; left || cpu < ticks->fds.count; cpu++) {
        if (cpu == ticks->fds.count)
            vec_push(&ticks->fds, -1);
        bool is_online = CPU_ISSET(cpu, &cpus);
        left -= is_online;
        if (!is_online) /* its event has ended for good */
            fd_close(&ticks->fds.items[cpu]);
        else if (ticks->fds.items[cpu] < 0 && !errnum)
            errnum = open_on_cpu(ticks, cpu);
    }
    return errnum;
}

/* The CPUs then tick nearly together. So work that moves from one to another, as a shell's commands
 * do, gets one sample in each period, and not just one on average. */
void cpu_ticks_enable(struct cpu_ticks *ticks, bool is_on)
{
    ticks->is_on = is_on;
    vec_each(fd, &ticks->fds)
        if (*fd >= 0)
            ioctl(*fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void cpu_ticks_deinit(struct cpu_ticks *ticks)
{
    vec_each(fd, &ticks->fds)
        fd_close(fd);
    vec_deinit(&ticks->fds);
}
