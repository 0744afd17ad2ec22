/* Reads the rings in order of time, and passes the kernel's copies of stacks on. */
#include "samplers/perf.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "samplers/thinning.h"
#include "samplers/timer.h"

#define FULL_RATE_INTERVAL_NS (2 * MILLISECOND)

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),
    SAMPLE_HEAD_BYTES = 320, /* up to the innermost frames */
    MOST_KERNEL_FRAMES = 128,
};

struct perf_sampler {
    struct timer timer;
    const struct counter *counter;
    bool is_behind; /* the last reading of the rings took much of the time in which they fill */
    uint64_t random;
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

/* The parts of a sample that follow its identity, and room for what they become. */
struct sample_body {
    const struct perf_ring *ring;
    size_t offset; /* of the next word */
    uint64_t kernel_frames[MOST_KERNEL_FRAMES];
    uint64_t values[ARCH_PERF_REG_COUNT];
    struct regs regs;
    struct stack_copy copy;
};

static uint64_t next_word(struct sample_body *body)
{
    body->offset += sizeof(uint64_t);
    return perf_ring_word(body->ring, body->offset - sizeof(uint64_t));
}

static struct kernel_trace read_kernel_frames(struct sample_body *body)
{
    struct kernel_trace trace = {.addresses = body->kernel_frames};
    for (uint64_t left = next_word(body); left; left--) {
        uint64_t address = next_word(body);
        if (address < PERF_CONTEXT_MAX && trace.count < MOST_KERNEL_FRAMES)
            body->kernel_frames[trace.count++] = address;
    }
    return trace;
}

static enum raw_contents read_user_state(struct timer *timer, struct sample_body *body)
{
    uint64_t abi = next_word(body);
    if (abi != PERF_SAMPLE_REGS_ABI_64)
        return abi == PERF_SAMPLE_REGS_ABI_32 ? RAW_FOREIGN : RAW_KERNEL_ONLY;
    for (size_t i = 0; i < ARCH_PERF_REG_COUNT; i++)
        body->values[i] = next_word(body);
    arch_regs_from_perf(&body->regs, body->values);
    if (!body->regs.value[ARCH_REG_PC])
        return RAW_KERNEL_ONLY;
    size_t room = next_word(body);
    size_t size = room ? min_u64(perf_ring_word(body->ring, body->offset + room), room) : 0;
    body->copy.first = (struct stack_window){
        .start = body->regs.value[ARCH_REG_SP],
        .size = size,
        .bytes = perf_ring_bytes(body->ring, body->offset, size, timer->spare_record)};
    return RAW_USER_STACK;
}

static void deliver(struct perf_sampler *sampler, const struct timer_record *record,
                    struct thread *thread, unsigned odds)
{
    uint64_t parts = sampler->timer.events.attributes.sample_type;
    struct sample_body body;
    body.ring = record->ring;
    body.offset = HEADER_SIZE + PERF_IDENTITY_SIZE;
    body.copy = (struct stack_copy){0};
    struct raw_sample sample = {.thread = thread,
                                .time_ns = record->time_ns,
                                .state = THREAD_RUNNING,
                                .odds = odds,
                                .events = sampler->counter ? sampler->counter->period : 0,
                                .regs = &body.regs,
                                .stack = &body.copy,
                                .cpu = record->ring->cpu,
                                .syscall = -1};
    if (parts & PERF_SAMPLE_PERIOD)
        sample.events = next_word(&body);
    if (parts & PERF_SAMPLE_CALLCHAIN)
        sample.kernel = read_kernel_frames(&body);
    sample.contents = read_user_state(&sampler->timer, &body);
    if ((record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER) {
        bool is_fault = sample.contents == RAW_USER_STACK && arch_perf_shows_fault(body.values);
        sample.may_be_in_exec = true;
        sample.mode = is_fault ? IN_FAULT : IN_KERNEL;
    }
    /* A kernel thread outside the PID namespace looks just like the idle one. */
    if (!thread)
        sample.contents = sample.contents == RAW_KERNEL_ONLY ? RAW_IDLE_CPU : RAW_HIDDEN_TASK;
    sampler_deliver(&sampler->timer.base, &sample);
}

static bool is_from_counted_event(struct timer *timer, const struct perf_ring *ring,
                                  struct thread *thread)
{
    if (timer->host->tasks->scope == SCOPE_MACHINE)
        return true;
    uint64_t event_id = perf_ring_word(ring, HEADER_SIZE + 16);
    uint64_t *counted_id = counted_event_id(thread, (size_t)(ring - timer->events.rings.items));
    if (!*counted_id)
        *counted_id = event_id;
    return *counted_id == event_id;
}

static void take_sample(struct perf_sampler *sampler, const struct timer_record *record)
{
    struct timer *timer = &sampler->timer;
    struct perf_ring *ring = record->ring;
    if (ring->head - ring->tail > record->header.size)
        perf_ring_prefetch(ring, record->header.size, SAMPLE_HEAD_BYTES);
    pid_t tid = (pid_t)(perf_ring_word(ring, HEADER_SIZE) >> 32);
    struct thread *thread = tasks_thread(timer->host->tasks, tid);
    bool is_of_no_task = !tid && timer->host->tasks->scope == SCOPE_MACHINE;
    unsigned odds = sampler->is_behind ? thinning_odds(perf_ring_used_bytes(ring), ring->size) : 1;
    bool counts = thread ? is_from_counted_event(timer, ring, thread) : is_of_no_task;
    if (counts && random_below(&sampler->random, odds) == 0)
        deliver(sampler, record, thread, odds);
    perf_ring_drop(ring, record->header.size);
}

static uint64_t read_rings(struct timer *timer, uint64_t until_ns)
{
    struct perf_sampler *sampler = (struct perf_sampler *)timer;
    uint64_t started_ns = clock_now_ns();
    timer_refresh(timer);
    for (struct timer_record next; (next = timer_next_record(timer, until_ns)).ring;) {
        if (next.header.type == PERF_RECORD_SAMPLE)
            take_sample(sampler, &next);
        else
            timer_take_sideband(timer, &next);
    }
    sampler->is_behind = clock_now_ns() - started_ns > perf_events_fill_time_ns(&timer->events) / 4;
    return until_ns;
}

static uint64_t prepare_to_sleep(struct sampler *base, bool at_full_rate)
{
    const struct perf_sampler *sampler = (struct perf_sampler *)base;
    if (!base->reports_tasks)
        return NEVER;
    if (sampler->is_behind)
        return 0;
    /* A counter's samples come in bursts. */
    uint64_t fill_ns = perf_events_fill_time_ns(&sampler->timer.events);
    return at_full_rate || sampler->counter ? min_u64(FULL_RATE_INTERVAL_NS, fill_ns / 4)
                                            : fill_ns / 2;
}

static uint64_t count_events(struct sampler *base)
{
    const struct perf_sampler *sampler = (struct perf_sampler *)base;
    bool is_of_threads = sampler->timer.host->tasks->scope != SCOPE_MACHINE;
    return sampler->counter && is_of_threads ? perf_events_count(&sampler->timer.events) : 0;
}

static void retire(struct sampler *base)
{
    timer_collect(base, clock_now_ns());
    timer_let_go(base, true);
    timer_catch_up((struct timer *)base);
}

static void destroy(struct sampler *base)
{
    timer_let_go(base, true);
    free(base);
}

int perf_sampler_create(struct proc_host *host, const struct perf_config *config,
                        struct sampler **created)
{
    static const struct sampler_ops ops = {.adopt = timer_adopt,
                                           .disown = timer_disown,
                                           .count_events = count_events,
                                           .collect = timer_collect,
                                           .prepare_to_sleep = prepare_to_sleep,
                                           .set_active = timer_set_active,
                                           .let_go = timer_let_go,
                                           .retire = retire,
                                           .destroy = destroy};
    static const struct timer_hooks hooks = {.read = read_rings};
    AUTO_FREE struct perf_sampler *sampler = ecalloc(1, sizeof *sampler);
    sampler->counter = config->counter;
    sampler->timer.base = (struct sampler){.ops = &ops,
                                           .name = "perf",
                                           .most_stack_bytes = config->stack_bytes,
                                           .is_blind_to_kernel = !config->count_kernel,
                                           .ticks_by_cpu = host->tasks->scope == SCOPE_MACHINE};
    sampler->timer.hooks = &hooks;
    sampler->timer.host = host;
    int errnum = timer_open(&sampler->timer, config);
    if (!errnum)
        *created = &TAKE(sampler)->timer.base;
    return errnum;
}

bool perf_sampler_is_cramped(const struct sampler *sampler)
{
    return ((const struct timer *)sampler)->events.rings_shrunk;
}

uint64_t perf_sampler_fill_time_ns(const struct sampler *sampler)
{
    return perf_events_fill_time_ns(&((const struct timer *)sampler)->events);
}
