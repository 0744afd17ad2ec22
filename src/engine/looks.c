#include "engine/state.h"

#define STUCK_STOP_NS (20 * MILLISECOND)

enum { /* shares of the time between two rounds */
    LIVELY_PERCENT = 15,
    NEW_PERCENT = 10,
    QUIET_PERCENT = 2,
    ALWAYS_LOOKS = 3,
};

/* Takes in a thread's counts as they stand, after time that no sample may claim. */
static void renew(struct engine *engine, struct thread *thread, uint64_t now_ns)
{
    struct watch *watch = thread->watch;
    watch->epoch = engine->epoch;
    watch->looked_ns = max_u64(watch->looked_ns, engine->resumed_ns);
    watch->span_from_ns = now_ns - engine->period_ns;
    waits_end(engine, thread, 0);
    watch->seen &= !watch->blocked;
    watch->blocked = false;
    watch->was_on_cpu = true;
    watch->is_contended = false;
    watch->times = (struct sched_times){0};
    watch_read_times(engine, thread, &watch->times);
    uint64_t busy_ns = watch->times.cpu_ns + watch->times.queued_ns;
    watch->wait_budget = (struct time_budget){now_ns - busy_ns, excess(now_ns, watch->looked_ns)};
    watch->cpu_budget = (struct time_budget){watch->times.cpu_ns, engine->period_ns};
}

/* False if the thread is not running. */
static bool look(struct engine *engine, struct thread *thread)
{
    struct watch *watch = watch_of(engine, thread);
    uint64_t now_ns = clock_now_ns();
    /* A held thread may be in sprof's own stop, which is no wait. */
    if (thread->ended_ns || (now_ns - watch->requested_ns < STUCK_STOP_NS &&
                             stopper_holds(&engine->stopper, thread->tid)))
        return false;
    if (!engine->active || !thread_is_chosen(engine, thread)) {
        struct blocked_call call;
        bool blocked;
        if (engine->config.choice.name)
            watch_refresh_name(engine, thread, now_ns);
        watch_read_call(engine, thread, &blocked, &call); /* to learn when it ends */
        return false;
    }
    if (watch->epoch != engine->epoch)
        renew(engine, thread, now_ns);
    bool running = waits_look(engine, thread, now_ns);
    watch->seen = true;
    if (watch->changed_ns == now_ns)
        engine->lively_until_ns = now_ns + LIVELY_NS;
    if (running && watch->by_ptrace)
        ptrace_sample(engine, thread, now_ns);
    return running;
}

static enum pace pace_of(struct engine *engine, struct thread *thread, uint64_t now_ns)
{
    const struct watch *watch = watch_of(engine, thread);
    bool is_young = now_ns < watch->born_ns + STUCK_STOP_NS;
    if (!engine->active || engine->config.choice.mode == THREADS_MONTE_CARLO || watch->unreadable)
        return PACE_QUIET;
    if (!thread_is_chosen(engine, thread))
        return is_young && engine->config.choice.name ? PACE_NEW : PACE_QUIET;
    if (engine->config.choice.mode == THREADS_SINGLE)
        return PACE_EVERY_ROUND;
    /* A first look is slow, so the likely workers must not queue behind a pool of idle threads. */
    if (!watch->seen)
        return thread->found_running || thread_is_main(thread) ? PACE_EVERY_ROUND : PACE_NEW;
    if (!watch->blocked && watch->by_ptrace)
        return PACE_EVERY_ROUND;
    if (watch->blocked && watch->epoch != engine->epoch)
        return PACE_QUIET;
    return !watch->blocked || now_ns < watch->changed_ns + LIVELY_NS ? PACE_LIVELY : PACE_QUIET;
}

static void enlist(struct engine *engine, struct thread *thread, uint64_t now_ns)
{
    if (pace_of(engine, thread, now_ns) != PACE_QUIET && !thread->watch->enlisted) {
        thread->watch->enlisted = true;
        vec_push(&engine->enlisted, thread);
    }
}

void looks_discharge(struct engine *engine, struct thread *thread)
{
    for (size_t i = engine->enlisted.count; thread->watch && thread->watch->enlisted && i-- > 0;) {
        if (engine->enlisted.items[i] == thread) {
            vec_swap_remove(&engine->enlisted, i);
            thread->watch->enlisted = false;
        }
    }
}

/* Goes on round the threads of one pace from where the last round stopped, while time lasts. */
static void look_in_turn(struct engine *engine, enum pace pace, uint64_t round_ns,
                         uint64_t allowance_ns)
{
    const thread_list *threads = pace == PACE_QUIET ? &engine->tasks->threads : &engine->enlisted;
    size_t *next = &engine->next_in_turn[pace];
    uint64_t deadline_ns = clock_now_ns() + allowance_ns;
    size_t looks = 0;
    for (size_t left = threads->count; left > 0; left--) {
        *next = (*next + 1) % threads->count;
        struct thread *thread = threads->items[*next];
        if (pace_of(engine, thread, round_ns) != pace || thread->watch->looked_ns >= round_ns)
            continue;
        look(engine, thread);
        enlist(engine, thread, round_ns);
        if (++looks >= ALWAYS_LOOKS && clock_now_ns() >= deadline_ns)
            return;
    }
}

static void look_at_random(struct engine *engine)
{
    size_t count = engine->tasks->threads.count;
    if (!count)
        return;
    struct thread *thread = engine->tasks->threads.items[random_below(&engine->random, count)];
    bool by_ptrace = watch_of(engine, thread)->by_ptrace;
    /* Perf samples are thinned instead, and their looks are counted from the clock. */
    if (!look(engine, thread) && by_ptrace && !engine->has_perf)
        engine->counts.discarded++;
}

/* Only the threads that are not quiet are passed in each round, so idle ones cost next to nothing.
 */
static void look_at_enlisted(struct engine *engine, uint64_t now_ns, uint64_t elapsed_ns)
{
    uint64_t roll = engine->tasks->threads_added + engine->epoch;
    for (size_t i = 0; roll != engine->roll_called && i < engine->tasks->threads.count; i++)
        enlist(engine, engine->tasks->threads.items[i], now_ns);
    engine->roll_called = roll;
    for (size_t i = engine->enlisted.count; i-- > 0;) {
        struct thread *thread = engine->enlisted.items[i];
        enum pace pace = pace_of(engine, thread, now_ns);
        if (pace == PACE_EVERY_ROUND) {
            look(engine, thread);
        } else if (pace == PACE_QUIET) {
            thread->watch->enlisted = false;
            vec_swap_remove(&engine->enlisted, i);
        }
    }
    look_in_turn(engine, PACE_LIVELY, now_ns, elapsed_ns * LIVELY_PERCENT / 100);
    look_in_turn(engine, PACE_NEW, now_ns, elapsed_ns * NEW_PERCENT / 100);
}

void looks_round(struct engine *engine, uint64_t now_ns)
{
    uint64_t elapsed_ns = min_u64(now_ns - engine->last_round_ns, LIVELY_NS);
    engine->last_round_ns = now_ns;
    if (engine->active && engine->config.choice.mode == THREADS_MONTE_CARLO) {
        look_at_random(engine);
        return;
    }
    look_at_enlisted(engine, now_ns, elapsed_ns);
    look_in_turn(engine, PACE_QUIET, now_ns, elapsed_ns * QUIET_PERCENT / 100);
}
