#include "samplers/cpu_ticks.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/cpus.h"

/* Gives 0 or an errno. */
static int open_on_cpu(struct cpu_ticks *ticks, size_t cpu)
{
    ticks->attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &ticks->attributes, -1, (int)cpu, -1,
                                     PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, ticks->program_fd) != 0)
        return errno == ENODEV ? 0 : errno; /* it is offline after all */
    if (ticks->is_on)
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    ticks->cpus.items[cpu] = (struct cpu_tick){.fd = fd_take(&fd)};
    return 0;
}

/* An event ends for good when its CPU goes offline, however briefly, as in a suspend. */
static void close_if_ended(struct cpu_tick *tick)
{
    struct {
        uint64_t count, enabled_ns;
    } reading;
    if (read(tick->fd, &reading, sizeof reading) != sizeof reading)
        return;
    if (reading.enabled_ns == tick->enabled_ns)
        fd_close(&tick->fd);
    tick->enabled_ns = reading.enabled_ns;
}

int cpu_ticks_follow_cpus(struct cpu_ticks *ticks, cpu_set_t *opened)
{
    /* A container may show a list of online CPUs that is not the kernel's. */
    cpu_set_t cpus = cpus_online();
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        CPU_OR(&cpus, &cpus, &allowed);
    int errnum = 0;
    for (size_t cpu = 0; CPU_COUNT(&cpus) && !errnum; cpu++) {
        if (cpu == ticks->cpus.count)
            vec_push(&ticks->cpus, (struct cpu_tick){.fd = -1});
        struct cpu_tick *tick = &ticks->cpus.items[cpu];
        if (!CPU_ISSET(cpu, &cpus))
            continue;
        CPU_CLR(cpu, &cpus);
        if (tick->fd >= 0 && ticks->is_on)
            close_if_ended(tick);
        if (tick->fd >= 0)
            continue;
        errnum = open_on_cpu(ticks, cpu);
        CPU_SET(cpu, opened);
    }
    return errnum;
}

/* The CPUs then tick nearly together. So work that moves from one to another, as a shell's commands
 * do, gets one sample in each period, and not just one on average. */
void cpu_ticks_enable(struct cpu_ticks *ticks, bool is_on)
{
    ticks->is_on = is_on;
    vec_each(tick, &ticks->cpus)
        if (tick->fd >= 0)
            ioctl(tick->fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void cpu_ticks_deinit(struct cpu_ticks *ticks)
{
    vec_each(tick, &ticks->cpus)
        fd_close(&tick->fd);
    vec_deinit(&ticks->cpus);
}
