#include "engine/perf_events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "arch/arch.h"
#include "base/clock.h"

enum {
    /* kernel.perf_event_mlock_kb grants every user this much for each CPU, beyond ulimit -l. */
    LEAST_RING_BYTES = 512 << 10,
    MOST_RING_BYTES = 64 << 20,
    MOST_BYTES_IN_ALL = 256 << 20,
};
#define RING_TIME_NS (60 * MILLISECOND)

static int open_event(struct perf_events *events, pid_t tid, int cpu)
{
    int fd =
        (int)syscall(SYS_perf_event_open, &events->attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 && errno == EINVAL && events->attributes.inherit_thread) {
        /* Before Linux 5.13 children inherit the event too, and their samples are dropped. */
        events->attributes.inherit_thread = 0;
        return open_event(events, tid, cpu);
    }
    uint64_t id;
    if (fd >= 0 && ioctl(*vec_push(&events->fds, fd), PERF_EVENT_IOC_ID, &id) == 0)
        map_put_number(&events->sources, id, events->source_count);
    return fd;
}

static int map_rings(struct perf_events *events, size_t size)
{
    int errnum = 0;
    vec_each(ring, &events->rings)
        if (!errnum)
            errnum = perf_ring_map(ring, size);
    vec_each(ring, &events->rings)
        if (errnum)
            perf_ring_unmap(ring);
    return errnum;
}

static int map_largest_rings(struct perf_events *events)
{
    size_t wanted = RING_TIME_NS / events->attributes.sample_period * PERF_MAX_RECORD_SIZE;
    size_t size = LEAST_RING_BYTES;
    while (size < wanted && size < MOST_RING_BYTES &&
           2 * size * events->rings.count <= MOST_BYTES_IN_ALL)
        size *= 2;
    for (; size >= LEAST_RING_BYTES; size /= 2) {
        if (map_rings(events, size) == 0)
            return 0;
        events->rings_shrunk = true;
    }
    return ENOMEM;
}

int perf_events_init(struct perf_events *events, const struct perf_config *config, pid_t tid)
{
    *events = (struct perf_events){
        .attributes = {
            .type = PERF_TYPE_SOFTWARE,
            .size = sizeof events->attributes,
            .config = PERF_COUNT_SW_CPU_CLOCK,
            .sample_period = config->period_ns,
            .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                           PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
            .sample_regs_user = arch_perf_reg_mask,
            .sample_stack_user = PERF_STACK_BYTES,
            .sample_id_all = 1,
            .disabled = 1,
            .enable_on_exec = config->start_at_exec,
            .inherit = 1,
            .inherit_thread = !config->follow_children,
            .exclude_kernel = !config->count_kernel,
            .exclude_hv = 1,
            .mmap = 1,
            .mmap2 = 1,
            .comm = 1,
            .comm_exec = 1,
            .task = 1,
            .use_clockid = 1,
            .clockid = CLOCK_MONOTONIC,
            /* The rings are read on a timer. A wake-up would interrupt the program. */
            .watermark = 1,
            .wakeup_watermark = MOST_RING_BYTES,
        }};
    events->source_count = 1;
    for (int cpu = 0, count = get_nprocs_conf(); cpu < count; cpu++) {
        int fd = open_event(events, tid, cpu);
        if (fd >= 0)
            vec_push(&events->rings, (struct perf_ring){.fd = fd, .cpu = cpu});
        else if (errno != ENODEV) /* which means that the CPU is offline */
            return errno;
    }
    return events->rings.count ? map_largest_rings(events) : ENODEV;
}

int perf_events_add_thread(struct perf_events *events, pid_t tid)
{
    events->source_count++;
    vec_each(ring, &events->rings) {
        int fd = open_event(events, tid, ring->cpu);
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
            return errno;
    }
    return 0;
}

void perf_events_deinit(struct perf_events *events)
{
    vec_each(ring, &events->rings)
        perf_ring_unmap(ring);
    vec_each(fd, &events->fds)
        close(*fd);
    vec_deinit(&events->rings);
    vec_deinit(&events->fds);
    map_deinit(&events->sources);
}

void perf_events_enable(struct perf_events *events, bool enabled)
{
    vec_each(fd, &events->fds)
        ioctl(*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t perf_events_fill_time_ns(const struct perf_events *events)
{
    return events->rings.items[0].size / PERF_MAX_RECORD_SIZE * events->attributes.sample_period;
}
