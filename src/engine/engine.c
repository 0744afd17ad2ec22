/* Keeps the engine's time: ticks, pauses and flushes. */
#include "engine/state.h"

/* With perf events and nothing changing, sprof need only wake to empty the rings. */
#define CALM_INTERVAL_NS (10 * MILLISECOND)
#define CALMEST_INTERVAL_NS (24 * MILLISECOND)
/* Turning perf events off and on again costs a read of /proc, so short pauses leave them on. */
#define LONG_PAUSE_NS (200 * MILLISECOND)
#define RELEASE_TIMEOUT_NS SECOND

enum {
    CALM_INTERVALS = 32 /* so a wait that falls between two looks is a small part of the calm */
};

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

static void forget_thread(void *context, struct thread *thread)
{
    struct engine *engine = context;
    /* A wait that the last look saw lasted until then, at least. */
    waits_flush(engine, thread, 0);
    looks_discharge(engine, thread);
    watch_destroy(engine, thread);
}

/* Varied at random, so that looks cannot keep step with the program. With a spread of one whole
 * period, a look's phase in that period owes nothing to the last one's. */
static uint64_t next_look_interval_ns(struct engine *engine, uint64_t now_ns)
{
    uint64_t period_ns = engine->period_ns;
    if (!engine->has_perf || now_ns < engine->lively_until_ns || period_ns > CALM_INTERVAL_NS)
        return period_ns / 2 + random_below(&engine->random, period_ns);
    uint64_t mean_ns =
        min_u64(CALM_INTERVAL_NS + (now_ns - engine->lively_until_ns) / CALM_INTERVALS,
                CALMEST_INTERVAL_NS);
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
    uint64_t fill_ns = perf_events_fill_time_ns(&engine->perf);
    return min_u64(due_ns, now_ns + (now_ns < engine->lively_until_ns
                                         ? min_u64(2 * MILLISECOND, fill_ns / 4)
                                         : fill_ns / 2));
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
        min_u64(excess(engine->look_due_ns, engine->paused_ns), engine->period_ns * 3 / 2);
    engine->look_due_ns = clock_now_ns() + left_ns;
    engine->lively_until_ns = max_u64(engine->lively_until_ns, time_ns + START_UP_NS);
}

void engine_cut(struct engine *engine, uint64_t time_ns)
{
    if (!engine->active)
        return;
    time_ns = max_u64(time_ns, engine->resumed_ns);
    if (engine->has_perf)
        perf_drain(engine, time_ns);
    vec_each(thread, &engine->tasks->threads)
        waits_flush(engine, *thread, (*thread)->ended_ns ? 0 : time_ns);
    engine->active_ns += time_ns - engine->resumed_ns;
    engine->resumed_ns = time_ns;
}

void engine_pause(struct engine *engine, uint64_t time_ns)
{
    if (!engine->active)
        return;
    engine_cut(engine, time_ns);
    vec_each(thread, &engine->tasks->threads)
        waits_end(engine, *thread, 0);
    engine->active = false;
    engine->paused_ns = engine->resumed_ns;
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
    if (engine->has_perf)
        perf_drain(engine, clock_now_ns());
    if (!waits)
        return;
    vec_each(thread, &engine->tasks->threads)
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
