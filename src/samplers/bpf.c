/* Sets the BPF sampler up, and tells its program what to follow. */
#include <errno.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "samplers/bpf_state.h"
#include "target/access.h"

#define RING_TIME_NS (100 * MILLISECOND)
#define FULL_RATE_INTERVAL_NS (2 * MILLISECOND)
#define CALM_INTERVAL_NS (125 * MILLISECOND)
#define EXIT_TAIL_NS (20 * MILLISECOND)

enum {
    USUAL_RECORD_BYTES = 16 << 10,
    LEAST_RING_BYTES = 8 << 20,
    MOST_RING_BYTES = 256 << 20,
    MOST_STACK_BYTES = LEAST_RING_BYTES / 4,
};

size_t bpf_sampler_ring_bytes(uint64_t period_ns)
{
    size_t wanted = RING_TIME_NS / period_ns * USUAL_RECORD_BYTES * (size_t)get_nprocs();
    size_t size = LEAST_RING_BYTES;
    while (size < wanted && size < MOST_RING_BYTES)
        size *= 2;
    return size;
}

static struct shared_state *state_of(const void *sampler)
{
    return ((const struct bpf_sampler *)sampler)->programs->state;
}

static void enable(struct timer *timer, bool is_on)
{
    state_of(timer)->is_on = is_on;
    cpu_ticks_enable(&((struct bpf_sampler *)timer)->ticks, is_on);
}

static void follow(struct timer *timer, const struct process *process, bool is_followed)
{
    __u64 *word = &state_of(timer)->followed[process->pid / 64];
    __u64 bit = 1ULL << process->pid % 64;
    if (is_followed)
        __atomic_fetch_or(word, bit, __ATOMIC_RELAXED);
    else
        __atomic_fetch_and(word, ~bit, __ATOMIC_RELAXED);
}

static void see_mappings(struct timer *timer, struct process *process)
{
    bpf_interpreters_describe(&((struct bpf_sampler *)timer)->interpreters, process);
}

/* sprof may sleep for long, and a program can map code very fast. */
static void watch_sideband(struct bpf_sampler *sampler)
{
    const struct perf_events *events = &sampler->timer.events;
    for (; sampler->watched_rings < events->rings.count; sampler->watched_rings++)
        bpf_ring_watch(&sampler->ring, events->rings.items[sampler->watched_rings].fd);
}

static void see_cpus(struct timer *timer)
{
    cpu_set_t opened = {0};
    int errnum = cpu_ticks_follow_cpus(&((struct bpf_sampler *)timer)->ticks, &opened);
    timer_see_offline_cpus(timer, &opened);
    watch_sideband((struct bpf_sampler *)timer);
    if (!errnum)
        return;
    AUTO_FREE char *cause = access_explain_perf(errnum);
    notes_add(timer->host->notes,
              "a CPU came online and was not sampled, as it got no perf event: %s", cause);
}

static void expect_wake(struct sampler *base, const struct thread *thread, uint64_t slices)
{
    __atomic_store_n(&state_of(base)->expected_wakes[thread->tid % SHARED_WAKE_SLOTS],
                     wake_key((uint32_t)thread->tid, slices), __ATOMIC_SEQ_CST);
}

static void watch_for_change(struct sampler *base)
{
    state_of(base)->alert_ns = 0;
    __atomic_store_n(&state_of(base)->has_changed, false, __ATOMIC_SEQ_CST);
}

static bool await_change(struct sampler *base, uint64_t due_ns)
{
    if (__atomic_load_n(&state_of(base)->has_changed, __ATOMIC_SEQ_CST))
        return false;
    state_of(base)->alert_ns = due_ns - ((struct timer *)base)->clock_shift_ns;
    return true;
}

static uint64_t prepare_to_sleep(struct sampler *base, bool at_full_rate)
{
    if (!base->reports_tasks)
        return NEVER;
    return at_full_rate ? FULL_RATE_INTERVAL_NS : CALM_INTERVAL_NS;
}

static void destroy(struct sampler *base)
{
    struct bpf_sampler *sampler = (struct bpf_sampler *)base;
    timer_let_go(base, true);
    cpu_ticks_deinit(&sampler->ticks);
    bpf_ring_unmap(&sampler->ring);
    bpf_programs_destroy(sampler->programs);
    wake_causes_deinit(&sampler->wake_causes);
    bpf_interpreters_deinit(&sampler->interpreters);
    stack_buffer_deinit(&sampler->pages);
    free(sampler);
}

static const char *name_address(void *programs, uint64_t address)
{
    return bpf_programs_name(programs, address);
}

static struct error *open_events(struct bpf_sampler *sampler, const struct perf_config *config)
{
    const struct bpf_programs *programs = sampler->programs;
    int errnum = bpf_ring_map(&sampler->ring, programs->ring_fd, programs->state->ring_bytes,
                              sizeof(struct task_record) + RECORD_STACK_BYTES);
    if (errnum)
        return error_from_errno(errnum, "its ring cannot be mapped: %m; raise ulimit %s",
                                errnum == EMFILE ? "-n" : "-v");
    sampler->ticks = (struct cpu_ticks){.attributes = perf_tick_attributes(config),
                                        .program_fd = programs->tick_fd};
    if (sampler->ticks.attributes.freq && counter_is_software(config->counter)) {
        sampler->ticks.attributes.freq = 0;
        sampler->ticks.attributes.sample_period = 1;
        programs->state->pace_ns = config->period_ns;
    }
    errnum = cpu_ticks_follow_cpus(&sampler->ticks, &(cpu_set_t){0})
                 ?: timer_open(&sampler->timer, config);
    if (errnum) {
        AUTO_FREE char *cause = access_explain_perf(errnum);
        return error_from_errno(errnum, "it needs perf events, and %s", cause);
    }
    watch_sideband(sampler);
    if (config->start_at_exec)
        enable(&sampler->timer, true);
    return NULL;
}

struct error *bpf_sampler_create(struct proc_host *host, struct bpf_programs *programs,
                                 const struct perf_config *config, struct sampler **created)
{
    static const struct sampler_ops ops = {.expect_wake = expect_wake,
                                           .adopt = timer_adopt,
                                           .disown = timer_disown,
                                           .collect = timer_collect,
                                           .prepare_to_sleep = prepare_to_sleep,
                                           .watch_for_change = watch_for_change,
                                           .await_change = await_change,
                                           .set_active = timer_set_active,
                                           .let_go = timer_let_go,
                                           .destroy = destroy};
    static const struct timer_hooks hooks = {.read = bpf_read_records,
                                             .enable = enable,
                                             .follow = follow,
                                             .see_mappings = see_mappings,
                                             .see_cpus = see_cpus};
    struct bpf_sampler *sampler = ecalloc(1, sizeof *sampler);
    sampler->timer.base = (struct sampler){.ops = &ops,
                                           .name = "bpf",
                                           .most_stack_bytes = MOST_STACK_BYTES,
                                           .ticks_by_cpu = true,
                                           .ready_fd = &sampler->ring.ready_fd};
    sampler->timer.hooks = &hooks;
    sampler->timer.host = host;
    sampler->timer.exit_tail_ns = EXIT_TAIL_NS;
    sampler->programs = programs;
    sampler->wake_causes = (struct wake_causes){.name_address = name_address, .context = programs};
    sampler->interpreters = (struct bpf_interpreters){host->interpreters, programs};
    programs->state->most_stack_bytes = MOST_STACK_BYTES;
    programs->state->follows_all = host->tasks->scope == SCOPE_MACHINE;
    programs->state->follows_children = config->follow_children;
    programs->state->wants_kernel_frames = config->with_kernel_frames;
    struct error *error = open_events(sampler, config);
    if (error)
        destroy(&sampler->timer.base);
    else
        *created = &sampler->timer.base;
    return error;
}
