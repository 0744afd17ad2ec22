/* Reads the rings in order of time, and passes the kernel's copies of stacks on. */
#include "base/clock.h"
#include "base/numbers.h"
#include "samplers/perf_sideband.h"

/* Turning the events off and on again costs a read of /proc, so short pauses leave them on. */
#define LONG_PAUSE_NS (200 * MILLISECOND)
#define CPU_CHECK_INTERVAL_NS (100 * MILLISECOND)
#define FULL_RATE_INTERVAL_NS (2 * MILLISECOND)

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),
    SAMPLE_HEAD_BYTES = 320, /* up to the innermost frames */
};

struct perf_sampler {
    struct sampler base; /* it reports tasks while the events are on */
    struct perf_sideband sideband;
    uint64_t clock_shift_ns; /* records do not have that of a time namespace */
    uint64_t paused_ns;      /* NEVER while it is active */
    uint64_t cpus_checked_ns;
    uint8_t spare_record[PERF_MAX_RECORD_SIZE];
};

/* A thread may have inherited an event and have one of its own too. For each ring, this is the id
 * of the one that counts: the first that gave a sample. */
typedef VEC(uint64_t) event_id_list;

static void event_ids_deinit(void *ids)
{
    vec_deinit((event_id_list *)ids);
}

static uint64_t *counted_event_id(struct thread *thread, size_t ring_index)
{
    static const struct attachment_type type = {
        .size = sizeof(event_id_list), .deinit = event_ids_deinit, .ends_at_exec = true};
    event_id_list *ids = attachment_get(&thread->attachments, &type);
    vec_extend(ids, ring_index + 1);
    return &ids->items[ring_index];
}

/* Fills in the parts of a sample that follow its identity. */
static enum raw_contents read_user_state(struct perf_sampler *sampler, const struct perf_ring *ring,
                                         uint64_t *values, struct regs *regs,
                                         struct stack_copy *copy)
{
    const size_t abi_at = HEADER_SIZE + PERF_IDENTITY_SIZE;
    const size_t regs_at = abi_at + 8;
    const size_t room_at = regs_at + 8 * ARCH_PERF_REG_COUNT;
    const size_t stack_at = room_at + 8;
    uint64_t abi = perf_ring_word(ring, abi_at);
    if (abi != PERF_SAMPLE_REGS_ABI_64)
        return abi == PERF_SAMPLE_REGS_ABI_32 ? RAW_FOREIGN : RAW_KERNEL_ONLY;
    for (size_t i = 0; i < ARCH_PERF_REG_COUNT; i++)
        values[i] = perf_ring_word(ring, regs_at + 8 * i);
    arch_regs_from_perf(regs, values);
    if (!regs->value[ARCH_REG_PC])
        return RAW_KERNEL_ONLY;
    size_t room = perf_ring_word(ring, room_at);
    size_t size = room ? min_u64(perf_ring_word(ring, stack_at + room), room) : 0;
    copy->first = (struct stack_window){
        .start = regs->value[ARCH_REG_SP],
        .size = size,
        .bytes = perf_ring_bytes(ring, stack_at, size, sampler->spare_record)};
    return RAW_USER_STACK;
}

static void take_sample(struct perf_sampler *sampler, const struct perf_ring *ring,
                        const struct perf_event_header *header, uint64_t time_ns)
{
    pid_t tid = (pid_t)(perf_ring_word(ring, HEADER_SIZE) >> 32);
    struct thread *thread = tasks_thread(sampler->sideband.host->tasks, tid);
    if (!thread)
        return;
    uint64_t event_id = perf_ring_word(ring, HEADER_SIZE + 16);
    uint64_t *counted_id =
        counted_event_id(thread, (size_t)(ring - sampler->sideband.events.rings.items));
    if (*counted_id && *counted_id != event_id)
        return;
    *counted_id = event_id;
    struct regs regs;
    struct stack_copy copy = {0};
    uint64_t values[ARCH_PERF_REG_COUNT] = {0};
    struct raw_sample sample = {.thread = thread,
                                .time_ns = time_ns,
                                .state = THREAD_RUNNING,
                                .contents = read_user_state(sampler, ring, values, &regs, &copy),
                                .regs = &regs,
                                .stack = &copy,
                                .cpu = ring->cpu,
                                .syscall = -1};
    if ((header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER) {
        sample.may_be_in_exec = true;
        sample.mode = arch_perf_shows_fault(values) ? IN_FAULT : IN_KERNEL;
    }
    sampler_deliver(&sampler->base, &sample);
}

struct next_record {
    struct perf_ring *ring; /* NULL if there is none */
    struct perf_event_header header;
    uint64_t time_ns;
};

/* The oldest record in any ring, if it is no later than `until_ns`. */
static struct next_record find_next_record(struct perf_sampler *sampler, uint64_t until_ns)
{
    struct next_record next = {.time_ns = until_ns};
    vec_each(ring, &sampler->sideband.events.rings) {
        struct perf_event_header header;
        if (!perf_ring_peek(ring, &header))
            continue;
        size_t identity_at =
            header.type == PERF_RECORD_SAMPLE ? HEADER_SIZE : header.size - PERF_IDENTITY_SIZE;
        uint64_t time_ns = perf_ring_word(ring, identity_at + 8) + sampler->clock_shift_ns;
        if (time_ns <= next.time_ns)
            next = (struct next_record){ring, header, time_ns};
    }
    return next;
}

static void take_record(struct perf_sampler *sampler, const struct next_record *record)
{
    struct perf_ring *ring = record->ring;
    size_t size = record->header.size;
    if (ring->head - ring->tail > size)
        perf_ring_prefetch(ring, size, SAMPLE_HEAD_BYTES);
    if (record->header.type == PERF_RECORD_SAMPLE)
        take_sample(sampler, ring, &record->header, record->time_ns);
    else
        sideband_take(&sampler->sideband, &record->header,
                      perf_ring_bytes(ring, HEADER_SIZE, size - HEADER_SIZE, sampler->spare_record),
                      record->time_ns);
    perf_ring_drop(ring, size);
}

static void enable_events(struct perf_sampler *sampler, bool is_on)
{
    perf_events_enable(&sampler->sideband.events, is_on);
    sampler->base.reports_tasks = is_on;
}

static void collect(struct sampler *base, uint64_t until_ns)
{
    struct perf_sampler *sampler = (struct perf_sampler *)base;
    if (base->reports_tasks && saturating_sub(until_ns, sampler->paused_ns) > LONG_PAUSE_NS) {
        enable_events(sampler, false);
        until_ns = clock_now_ns();
    }
    vec_each(ring, &sampler->sideband.events.rings)
        perf_ring_refresh(ring);
    for (struct next_record next = find_next_record(sampler, until_ns); next.ring;
         next = find_next_record(sampler, until_ns))
        take_record(sampler, &next);
    base->reported_until_ns = until_ns;
    if (base->reports_tasks && until_ns >= sampler->cpus_checked_ns + CPU_CHECK_INTERVAL_NS) {
        sampler->cpus_checked_ns = until_ns;
        sideband_follow_cpus(&sampler->sideband);
    }
    if (sampler->sideband.has_missed_records)
        sideband_catch_up(&sampler->sideband);
}

static uint64_t prepare_to_sleep(struct sampler *base, bool at_full_rate)
{
    if (!base->reports_tasks)
        return NEVER;
    uint64_t fill_ns = perf_events_fill_time_ns(&((struct perf_sampler *)base)->sideband.events);
    return at_full_rate ? min_u64(FULL_RATE_INTERVAL_NS, fill_ns / 4) : fill_ns / 2;
}

static uint64_t set_active(struct sampler *base, bool is_active, uint64_t time_ns)
{
    struct perf_sampler *sampler = (struct perf_sampler *)base;
    sampler->paused_ns = is_active ? NEVER : time_ns;
    if (!is_active || base->reports_tasks)
        return time_ns;
    collect(base, clock_now_ns());
    enable_events(sampler, true);
    sideband_catch_up(&sampler->sideband);
    return clock_now_ns();
}

static void let_go(struct sampler *base, bool for_good)
{
    if (!for_good)
        return;
    struct perf_sideband *sideband = &((struct perf_sampler *)base)->sideband;
    sideband->host->spare_fds += sideband->events.fds.count;
    perf_events_deinit(&sideband->events);
    base->reports_tasks = false;
}

static void retire(struct sampler *base)
{
    collect(base, clock_now_ns());
    let_go(base, true);
    sideband_catch_up(&((struct perf_sampler *)base)->sideband);
}

static void destroy(struct sampler *base)
{
    let_go(base, true);
    free(base);
}

int perf_sampler_create(struct proc_host *host, const struct perf_config *config,
                        struct sampler **created)
{
    static const struct sampler_ops ops = {.collect = collect,
                                           .prepare_to_sleep = prepare_to_sleep,
                                           .set_active = set_active,
                                           .let_go = let_go,
                                           .retire = retire,
                                           .destroy = destroy};
    AUTO_FREE struct perf_sampler *sampler = ecalloc(1, sizeof *sampler);
    sampler->base = (struct sampler){.ops = &ops,
                                     .name = "perf",
                                     .most_stack_bytes = config->stack_bytes,
                                     .is_blind_to_kernel = !config->count_kernel,
                                     .reports_tasks = config->start_at_exec};
    sampler->sideband = (struct perf_sideband){.sampler = &sampler->base, .host = host};
    int errnum = sideband_open(&sampler->sideband, config);
    if (errnum)
        return errnum;
    sampler->clock_shift_ns = procfs_kernel_clock_shift_ns();
    sampler->paused_ns = clock_now_ns();
    sampler->cpus_checked_ns = sampler->paused_ns;
    *created = &TAKE(sampler)->base;
    return 0;
}

bool perf_sampler_is_cramped(const struct sampler *sampler)
{
    return ((const struct perf_sampler *)sampler)->sideband.events.rings_shrunk;
}

uint64_t perf_sampler_fill_time_ns(const struct sampler *sampler)
{
    return perf_events_fill_time_ns(&((const struct perf_sampler *)sampler)->sideband.events);
}
