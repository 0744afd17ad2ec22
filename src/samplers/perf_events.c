#include "samplers/perf_events.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "base/cpus.h"
#include "base/numbers.h"

enum {
    /* kernel.perf_event_mlock_kb grants every user this much for each CPU, beyond ulimit -l. */
    LEAST_RING_BYTES = 512 << 10,
    MOST_RING_BYTES = 64 << 20,
    MOST_BYTES_IN_ALL = 256 << 20,
};
#define RING_TIME_NS (60 * MILLISECOND)

/* The flag inherit_thread, which the headers of Linux before 5.13 do not name. It is in the word of
 * flags that follows read_format. Gives whether that changed it. */
static bool set_inherit_thread(struct perf_event_attr *attributes, bool is_on)
{
    const uint64_t flag = UINT64_C(1) << 35;
    char *place = (char *)attributes + offsetof(struct perf_event_attr, read_format) +
                  sizeof attributes->read_format;
    uint64_t before;
    memcpy(&before, place, sizeof before);
    uint64_t after = is_on ? before | flag : before & ~flag;
    memcpy(place, &after, sizeof after);
    return after != before;
}

/* An event on sprof's own thread that records nothing, and whose ring others can write to. */
static struct perf_event_attr placeholder_for(const struct perf_event_attr *attributes)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .size = attributes->size,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .exclude_kernel = attributes->exclude_kernel,
                                    .use_clockid = 1,
                                    .clockid = attributes->clockid,
                                    .watermark = 1,
                                    .wakeup_watermark = attributes->wakeup_watermark};
}

static int open_event(struct perf_events *events, pid_t tid, int cpu)
{
    struct perf_event_attr attributes =
        tid == PERF_NO_THREAD ? placeholder_for(&events->attributes) : events->attributes;
    int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    /* Before Linux 5.13 children inherit the event too, and their samples are dropped. */
    if (fd < 0 && errno == EINVAL && set_inherit_thread(&events->attributes, false))
        return open_event(events, tid, cpu);
    if (fd >= 0)
        vec_push(&events->fds, fd);
    return fd;
}

static int open_into_ring(struct perf_events *events, pid_t tid, const struct perf_ring *ring)
{
    int fd = open_event(events, tid, ring->cpu);
    return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0 ? 0 : errno;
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

static size_t record_bytes(const struct perf_events *events)
{
    const size_t head_bytes = 256;
    return min_u64(events->attributes.sample_stack_user + head_bytes, PERF_MAX_RECORD_SIZE);
}

static int map_largest_rings(struct perf_events *events)
{
    size_t wanted = RING_TIME_NS / events->period_ns * record_bytes(events);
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

struct perf_event_attr perf_tick_attributes(const struct perf_config *config)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = config->period_ns};
    if (config->counter) {
        attributes = config->counter->attributes;
        attributes.freq = !config->counter->period;
        attributes.sample_period = config->counter->period ?: SECOND / config->period_ns;
    }
    attributes.size = sizeof attributes;
    attributes.disabled = 1;
    attributes.exclude_kernel |= !config->count_kernel;
    attributes.exclude_hv = 1;
    return attributes;
}

static struct perf_event_attr sample_attributes(const struct perf_config *config)
{
    if (!config->stack_bytes)
        return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                        .size = sizeof(struct perf_event_attr),
                                        .config = PERF_COUNT_SW_DUMMY,
                                        .disabled = 1};
    struct perf_event_attr attributes = perf_tick_attributes(config);
    attributes.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    /* With a fixed period, this would make a software counter take a sample at every event. */
    if (attributes.freq)
        attributes.sample_type |= PERF_SAMPLE_PERIOD;
    if (config->with_kernel_frames && config->count_kernel)
        attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
    attributes.exclude_callchain_user = 1;
    attributes.sample_regs_user = arch_perf_reg_mask;
    attributes.sample_stack_user = config->stack_bytes;
    return attributes;
}

static void ask_for_sideband(struct perf_event_attr *attributes)
{
    attributes->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID;
    attributes->sample_id_all = 1;
    attributes->mmap = 1;
    attributes->mmap2 = 1;
    attributes->comm = 1;
    attributes->comm_exec = 1;
    attributes->task = 1;
    attributes->use_clockid = 1;
    attributes->clockid = CLOCK_MONOTONIC;
    /* Samples are read on a timer, since a wake-up would interrupt the program. */
    attributes->watermark = 1;
    attributes->wakeup_watermark =
        attributes->sample_stack_user ? MOST_RING_BYTES : LEAST_RING_BYTES / 4;
}

int perf_events_init(struct perf_events *events, const struct perf_config *config, pid_t tid)
{
    *events = (struct perf_events){.attributes = sample_attributes(config),
                                   .period_ns = config->period_ns};
    ask_for_sideband(&events->attributes);
    if (tid != PERF_EVERY_THREAD) {
        events->attributes.inherit = 1;
        events->attributes.enable_on_exec = config->start_at_exec;
        set_inherit_thread(&events->attributes, !config->follow_children);
    }
    events->cpus = perf_events_new_cpus(events, tid);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &events->cpus))
            continue;
        int fd = open_event(events, tid, (int)cpu);
        if (fd < 0)
            return errno;
        vec_push(&events->rings, (struct perf_ring){.fd = fd, .cpu = (int)cpu});
    }
    return map_largest_rings(events);
}

int perf_events_add_thread(struct perf_events *events, pid_t tid)
{
    int errnum = 0;
    vec_each(ring, &events->rings)
        if (!errnum)
            errnum = open_into_ring(events, tid, ring);
    return errnum;
}

static bool owns_ring(const struct perf_events *events, int fd)
{
    vec_each(ring, &events->rings)
        if (ring->fd == fd)
            return true;
    return false;
}

size_t perf_events_close_ended(struct perf_events *events)
{
    size_t count_before = events->fds.count;
    for (size_t i = events->fds.count; i-- > 0;) {
        struct pollfd event = {.fd = events->fds.items[i]};
        if (owns_ring(events, event.fd) || poll(&event, 1, 0) != 1)
            continue;
        close(event.fd);
        vec_swap_remove(&events->fds, i);
    }
    return count_before - events->fds.count;
}

cpu_set_t perf_events_new_cpus(const struct perf_events *events, pid_t tid)
{
    /* A container may show a list of online CPUs that is not the kernel's, so the thread's own mask
     * counts too. */
    cpu_set_t cpus = cpus_online();
    cpu_set_t allowed;
    if (sched_getaffinity(tid, sizeof allowed, &allowed) == 0)
        CPU_OR(&cpus, &cpus, &allowed);
    CPU_OR(&cpus, &cpus, &events->cpus);
    CPU_XOR(&cpus, &cpus, &events->cpus);
    return cpus;
}

static int add_ring(struct perf_events *events, int cpu, pid_t tid)
{
    struct perf_ring ring = {.fd = open_event(events, tid, cpu), .cpu = cpu};
    if (ring.fd < 0)
        return errno;
    for (size_t size = events->rings.items[0].size; size >= LEAST_RING_BYTES; size /= 2) {
        if (perf_ring_map(&ring, size) == 0) {
            vec_push(&events->rings, ring);
            return 0;
        }
    }
    return ENOMEM;
}

int perf_events_add_on_cpu(struct perf_events *events, pid_t tid, int cpu)
{
    vec_each(ring, &events->rings)
        if (ring->cpu == cpu)
            return open_into_ring(events, tid, ring);
    return add_ring(events, cpu, tid);
}

void perf_events_deinit(struct perf_events *events)
{
    vec_each(ring, &events->rings)
        perf_ring_unmap(ring);
    vec_each(fd, &events->fds)
        close(*fd);
    vec_deinit(&events->rings);
    vec_deinit(&events->fds);
}

void perf_events_enable(struct perf_events *events, bool enabled)
{
    vec_each(fd, &events->fds)
        ioctl(*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t perf_events_fill_time_ns(const struct perf_events *events)
{
    size_t least = SIZE_MAX;
    vec_each(ring, &events->rings)
        least = min_u64(least, ring->size);
    return least / record_bytes(events) * events->period_ns;
}

uint64_t perf_events_count(const struct perf_events *events)
{
    uint64_t sum = 0;
    vec_each(fd, &events->fds) {
        uint64_t count;
        sum += read(*fd, &count, sizeof count) == sizeof count ? count : 0;
    }
    return sum;
}
