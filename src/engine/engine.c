/* Chooses the engine, and keeps its time. */
#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "engine/state.h"
#include "target/access.h"
#include "target/memory_image.h"

/* With perf events and nothing changing, sprof need only wake to empty the rings. */
#define CALM_INTERVAL_NS (10 * MILLISECOND)
/* Turning perf events off and on again costs a read of /proc, so short pauses leave them on. */
#define LONG_PAUSE_NS (200 * MILLISECOND)
#define START_UP_NS (100 * MILLISECOND)
#define RELEASE_TIMEOUT_NS SECOND

enum {
    RESERVED_FDS = 40 /* for sprof's files, sockets and debug information */
};

/* Work that repeats at the asked rate must not always be caught in the same phase, and inherited
 * perf events cannot be retuned. So their period is off by 0.7 to 1.5 %. */
static uint64_t detuned(uint64_t period_ns, uint64_t *random)
{
    uint64_t offset_ns = period_ns * (700 + random_below(random, 800)) / 100000;
    return random_below(random, 2) ? period_ns + offset_ns : period_ns - offset_ns;
}

static struct error *open_forced_perf(struct engine *engine)
{
    int errnum = perf_open(engine, true);
    if (errnum == EACCES || errnum == EPERM)
        errnum = perf_open(engine, false);
    if (!errnum)
        return NULL;
    AUTO_FREE char *cause = access_explain_perf(errnum);
    return error_from_errno(errnum, "cannot use perf events: %s, or use --engine ptrace", cause);
}

static struct error *open_engine(struct engine *engine)
{
    uint64_t asked_ns = SECOND / engine->config.rate_hz;
    engine->period_ns = detuned(asked_ns, &engine->random);
    if (engine->config.kind == ENGINE_PERF)
        return open_forced_perf(engine);
    int errnum = engine->config.kind == ENGINE_AUTO ? perf_open(engine, true) : 0;
    if (engine->has_perf)
        return NULL;
    engine->period_ns = asked_ns;
    /* For an ordinary user ptrace is the usual engine, and no news. */
    if (errnum && (errnum != EACCES || geteuid() == 0))
        engine->fallback_reason = access_explain_perf(errnum);
    return access_check_ptrace(engine->tasks->root_pid);
}

struct error *engine_create(const struct engine_config *config, struct tasks *tasks,
                            struct engine **created)
{
    struct engine *engine = ecalloc(1, sizeof *engine);
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    engine->config = *config;
    engine->tasks = tasks;
    engine->exit_status = -1;
    engine->random = hash_bytes(&(uint64_t){clock_now_ns()}, sizeof(uint64_t));
    engine->loading = config->skip_loading;
    engine->spare_fds = excess(descriptors.rlim_cur, RESERVED_FDS);
    stopper_init(&engine->stopper);
    discovery_init(&engine->discovery, config->launched);
    if (!config->launched)
        discovery_scan(&engine->discovery, tasks);
    struct error *error = open_engine(engine);
    if (error)
        engine_destroy(engine);
    *created = error ? NULL : engine;
    return error;
}

void engine_destroy(struct engine *engine)
{
    if (!engine)
        return;
    vec_each(thread, &engine->tasks->threads)
        watch_destroy(engine, *thread);
    vec_each(capture, &engine->captures)
        stack_buffer_deinit(&capture->stack);
    vec_deinit(&engine->captures);
    vec_deinit(&engine->enlisted);
    stack_buffer_deinit(&engine->wait_stack);
    perf_events_deinit(&engine->perf);
    stopper_deinit(&engine->stopper);
    discovery_deinit(&engine->discovery);
    stacks_deinit(&engine->stacks);
    free(engine->fallback_reason);
    free(engine);
}

const char *engine_name(const struct engine *engine)
{
    return engine->has_perf ? "perf" : "ptrace";
}

uint64_t engine_period_ns(const struct engine *engine)
{
    return engine->period_ns;
}

struct engine_counts engine_counts(const struct engine *engine)
{
    struct engine_counts counts = engine->counts;
    counts.single_thread = engine->config.choice.mode == THREADS_SINGLE;
    if (engine->has_perf && engine->config.choice.mode == THREADS_MONTE_CARLO) {
        uint64_t active_ns =
            engine->active_ns + (engine->active ? clock_now_ns() - engine->resumed_ns : 0);
        counts.discarded += excess(active_ns / engine->period_ns, engine->thinned_samples);
    }
    return counts;
}

void engine_start(struct engine *engine, const struct engine_output *output)
{
    uint64_t now_ns = clock_now_ns();
    engine->output = *output;
    stacks_init(&engine->stacks, output->writer, output->symbolizer);
    engine->stacks.stops_threads = !engine->has_perf;
    engine->paused_ns = engine->last_round_ns = now_ns;
    engine->look_due_ns = now_ns + random_below(&engine->random, engine->period_ns);
    engine->lively_until_ns = now_ns + START_UP_NS;
    if (memory_call_is_denied())
        spr_write_note(
            output->writer, 0,
            "process_vm_readv is denied here, so stacks were read through /proc, which is slower");
    if (engine->fallback_reason)
        spr_write_note(output->writer, 0, "ptrace was used instead of perf events: %s",
                       engine->fallback_reason);
    if (engine->has_perf && engine->perf.rings_shrunk)
        spr_write_note(output->writer, 0,
                       "the sample buffers are small for want of locked memory; if "
                       "samples are lost, raise ulimit -l");
    if (engine->has_perf && engine->perf.attributes.exclude_kernel)
        spr_write_note(output->writer, 0,
                       "time in the kernel was not sampled, as kernel.perf_event_paranoid "
                       "forbids it; --engine ptrace sees it");
}

static void forget_thread(void *context, struct thread *thread)
{
    struct engine *engine = context;
    /* A wait that the last look saw lasted until then, at least. */
    waits_flush(engine, thread, 0);
    looks_discharge(engine, thread);
    watch_destroy(engine, thread);
}

/* Varied at random, so that looks cannot keep step with the program. */
static uint64_t next_look_interval_ns(struct engine *engine, uint64_t now_ns)
{
    bool needs_full_rate = !engine->has_perf || now_ns < engine->lively_until_ns;
    uint64_t mean_ns =
        needs_full_rate ? engine->period_ns : max_u64(engine->period_ns, CALM_INTERVAL_NS);
    return mean_ns * 3 / 4 + random_below(&engine->random, mean_ns / 2);
}

static void look_if_due(struct engine *engine, uint64_t now_ns)
{
    if (!engine->active) {
        looks_round(engine, now_ns);
    } else if (now_ns >= engine->look_due_ns) {
        looks_round(engine, now_ns);
        uint64_t interval_ns = next_look_interval_ns(engine, now_ns);
        /* Lateness is made up, so that the rate holds; but not in a burst. */
        engine->look_due_ns = max_u64(engine->look_due_ns + interval_ns, now_ns + interval_ns / 2);
    }
}

uint64_t engine_tick(struct engine *engine)
{
    uint64_t now_ns = clock_now_ns();
    if (engine->perf_enabled && !engine->active && now_ns > engine->paused_ns + LONG_PAUSE_NS) {
        perf_events_enable(&engine->perf, engine->perf_enabled = false);
        now_ns = clock_now_ns();
    }
    if (engine->has_perf)
        perf_drain(engine, now_ns);
    if (!engine->perf_enabled && (!engine->active || now_ns >= engine->look_due_ns))
        discovery_poll(&engine->discovery, engine->tasks, now_ns);
    stopper_check(&engine->stopper, now_ns);
    look_if_due(engine, clock_now_ns());
    if (stopper_prepare_to_sleep(&engine->stopper))
        ptrace_service(engine);
    /* A look can see that a thread has ended while its last records are still unread. */
    tasks_sweep(engine->tasks, engine->has_perf ? engine->drained_ns : NEVER, forget_thread,
                engine);

    uint64_t due_ns = engine->active ? engine->look_due_ns : now_ns + CALM_INTERVAL_NS;
    if (!engine->perf_enabled)
        return min_u64(due_ns, now_ns + 10 * CALM_INTERVAL_NS);
    uint64_t drain_ns =
        now_ns < engine->lively_until_ns ? 2 * MILLISECOND : 3 * CALM_INTERVAL_NS / 2;
    return min_u64(due_ns, now_ns + min_u64(drain_ns, perf_events_fill_time_ns(&engine->perf) / 4));
}

void engine_reap(struct engine *engine)
{
    ptrace_service(engine);
}

int engine_exit_status(const struct engine *engine)
{
    return engine->exit_status;
}

void engine_resume(struct engine *engine, uint64_t time_ns)
{
    if (engine->active)
        return;
    if (engine->has_perf && !engine->perf_enabled) {
        perf_drain(engine, clock_now_ns());
        perf_events_enable(&engine->perf, engine->perf_enabled = true);
        perf_catch_up(engine);
        time_ns = clock_now_ns();
    }
    vec_each(thread, &engine->tasks->threads)
        watch_of(engine, *thread);
    engine->epoch++;
    engine->active = true;
    engine->resumed_ns = time_ns;
    /* The clock of looks stood still, like that of a perf event: each moment has the same odds. */
    uint64_t left_ns =
        min_u64(excess(engine->look_due_ns, engine->paused_ns), engine->period_ns * 5 / 4);
    engine->look_due_ns = clock_now_ns() + left_ns;
    engine->lively_until_ns = max_u64(engine->lively_until_ns, time_ns + START_UP_NS);
}

void engine_pause(struct engine *engine, uint64_t time_ns)
{
    if (!engine->active)
        return;
    time_ns = max_u64(time_ns, engine->resumed_ns);
    if (engine->has_perf)
        perf_drain(engine, time_ns);
    vec_each(thread, &engine->tasks->threads) {
        waits_flush(engine, *thread, (*thread)->ended_ns ? 0 : time_ns);
        if ((*thread)->watch)
            (*thread)->watch->wait.stack = 0;
    }
    engine->active = false;
    engine->paused_ns = time_ns;
    engine->active_ns += time_ns - engine->resumed_ns;
}

void engine_choose(struct engine *engine, struct thread_choice choice, uint64_t time_ns)
{
    bool was_active = engine->active;
    engine_pause(engine, time_ns);
    engine->counts = engine_counts(engine);
    engine->config.choice = choice;
    engine->choice_matched = false;
    if (was_active)
        engine_resume(engine, time_ns);
}

void engine_flush(struct engine *engine, bool waits)
{
    uint64_t now_ns = clock_now_ns();
    if (engine->has_perf)
        perf_drain(engine, now_ns);
    vec_each(thread, &engine->tasks->threads)
        if (waits)
            waits_flush(engine, *thread, 0);
}

void engine_release_threads(struct engine *engine)
{
    uint64_t deadline_ns = clock_now_ns() + RELEASE_TIMEOUT_NS;
    for (ptrace_service(engine);
         stopper_check(&engine->stopper, clock_now_ns()) && clock_now_ns() < deadline_ns;
         ptrace_service(engine))
        nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND}, NULL);
}

cpu_set_t engine_take_busy_cpus(struct engine *engine)
{
    cpu_set_t busy = engine->busy_cpus;
    CPU_ZERO(&engine->busy_cpus);
    return busy;
}

static void note_unmatched_choice(struct engine *engine)
{
    const struct thread_choice *choice = &engine->config.choice;
    if (choice->mode != THREADS_SINGLE || engine->choice_matched || !engine->epoch ||
        (!choice->name && !choice->tid))
        return;
    AUTO_FREE char *which =
        choice->name ? easprintf("named %s", choice->name) : easprintf("%d", choice->tid);
    spr_write_note(
        engine->output.writer, 0,
        "the program had no thread %s, so nothing was sampled for it; record with --threads "
        "all and see `sprof report --by thread`",
        which);
}

void engine_finish(struct engine *engine)
{
    engine_release_threads(engine);
    if (engine->has_perf)
        perf_events_deinit(&engine->perf);
    engine->perf_enabled = false;
    note_unmatched_choice(engine);
    if (engine->shortened_calls)
        spr_write_note(engine->output.writer, 0,
                       "%" PRIu64
                       " large reads or writes returned fewer bytes than asked during a sample, as "
                       "they may on any signal; --engine perf never causes that",
                       engine->shortened_calls);
}
