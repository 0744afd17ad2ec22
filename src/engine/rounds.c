#include "engine/policy.h"
#include "engine/requests.h"
#include "engine/waits.h"

/* A thread that has not changed for this long is quiet, and is polled as time allows. */
#define LIVELY_NS (250 * MILLISECOND)
#define YOUNG_NS (20 * MILLISECOND)
/* After a start or a resume, rounds come at the full rate for at least this long. */
#define START_UP_NS (100 * MILLISECOND)
/* Beside a timer, and with nothing changing, rounds grow this far apart. */
#define CALM_INTERVAL_NS (10 * MILLISECOND)
#define CALMEST_INTERVAL_NS (24 * MILLISECOND)
/* Brief lives are churn if they come more often than once in the first of these. */
#define CHURN_STEP_NS (4 * MILLISECOND)
#define LEAST_CHURN_NS (40 * MILLISECOND)
#define MOST_CHURN_NS (80 * MILLISECOND)

enum {
    CALM_INTERVALS = 32, /* so a wait that falls between two polls is a small part of the calm */
    LEAST_POLLS = 3,     /* of each pace, in each round */
    /* Shares of the time between two rounds */
    LIVELY_PERCENT = 15,
    NEW_PERCENT = 10,
    QUIET_PERCENT = 2,
};

void rounds_init(struct rounds *rounds, uint64_t seed, uint64_t now_ns, uint64_t period_ns)
{
    *rounds = (struct rounds){.random = seed, .last_ns = now_ns};
    rounds->due_ns = now_ns + random_below(&rounds->random, period_ns);
}

void rounds_deinit(struct rounds *rounds)
{
    vec_deinit(&rounds->active);
}

void rounds_keep_full_rate(struct rounds *rounds, uint64_t now_ns)
{
    rounds->full_rate_until_ns = max_u64(rounds->full_rate_until_ns, now_ns + LIVELY_NS);
}

void rounds_see_brief_life(struct rounds *rounds, uint64_t now_ns)
{
    rounds->churn_until_ns =
        min_u64(max_u64(rounds->churn_until_ns, now_ns) + CHURN_STEP_NS, now_ns + MOST_CHURN_NS);
}

static bool has_churn(const struct rounds *rounds, uint64_t now_ns)
{
    return rounds->churn_until_ns > now_ns + LEAST_CHURN_NS;
}

bool rounds_are_at_full_rate(const struct rounds *rounds, uint64_t now_ns)
{
    return now_ns < rounds->full_rate_until_ns && !has_churn(rounds, now_ns);
}

/* The clock of rounds stood still, like that of a perf event: each moment has the same odds. */
void rounds_resume(struct rounds *rounds, uint64_t paused_ns, uint64_t now_ns, uint64_t period_ns)
{
    rounds->due_ns = now_ns + min_u64(saturating_sub(rounds->due_ns, paused_ns), period_ns * 3 / 2);
    rounds->full_rate_until_ns = max_u64(rounds->full_rate_until_ns, now_ns + START_UP_NS);
}

/* True if the thread is chosen and running. */
static bool poll_thread(struct engine *engine, struct watch *watch)
{
    struct thread *thread = watch->thread;
    uint64_t now_ns = engine_now_ns(engine);
    if (thread->ended_ns || requests_hold(engine, watch, now_ns))
        return false;
    watch->turn.polled_ns = now_ns;
    if (chooser_goes_by_name(&engine->chooser) && !chooser_includes(&engine->chooser, thread))
        watch_refresh(engine, watch);
    chooser_consider(&engine->chooser, thread);
    if (!engine->is_active || !chooser_includes(&engine->chooser, thread) ||
        !engine_keeps_time_of(engine, thread)) {
        watch_read_state(engine, watch, &(struct blocked_call){0}); /* to learn when it ends */
        return false;
    }
    if (watch->epoch != engine->epoch)
        watch_renew(engine, watch, now_ns);
    bool is_running = waits_poll(engine, watch, now_ns) == THREAD_RUNNING;
    watch->turn.is_seen = true;
    if (is_running)
        requests_see_running(engine, watch, now_ns);
    return is_running;
}

static enum pace pace_of(const struct engine *engine, const struct watch *watch, uint64_t now_ns)
{
    const struct chooser *chooser = &engine->chooser;
    const struct thread *thread = watch->thread;
    const struct turn *turn = &watch->turn;
    if (!engine->is_active || turn->is_unreadable || !engine_keeps_time_of(engine, thread))
        return PACE_QUIET;
    if (!chooser_includes(chooser, thread)) {
        bool may_get_the_name = chooser_goes_by_name(chooser) && now_ns < turn->found_ns + YOUNG_NS;
        return may_get_the_name ? PACE_NEW : PACE_QUIET;
    }
    if (chooser_is_single(chooser))
        return PACE_EVERY_ROUND;
    /* A first poll is slow, so the likely workers must not queue behind a pool of idle threads. */
    if (!turn->is_seen)
        return thread->found_running || thread_is_main(thread) ? PACE_EVERY_ROUND : PACE_NEW;
    if (!turn->is_blocked)
        return policy_gives_timer(&engine->config.lineup, thread) ? PACE_LIVELY : PACE_EVERY_ROUND;
    bool is_lively = watch->epoch == engine->epoch && now_ns < turn->changed_ns + LIVELY_NS;
    return is_lively ? PACE_LIVELY : PACE_QUIET;
}

static void add_unless_quiet(struct engine *engine, struct watch *watch, uint64_t now_ns)
{
    if (watch->turn.is_in_active_list || pace_of(engine, watch, now_ns) == PACE_QUIET)
        return;
    watch->turn.is_in_active_list = true;
    vec_push(&engine->rounds.active, watch);
}

void rounds_see_run(struct engine *engine, struct watch *watch, uint64_t time_ns)
{
    if (!watch->turn.is_blocked)
        return;
    watch->turn.changed_ns = time_ns;
    add_unless_quiet(engine, watch, time_ns);
    if (has_churn(&engine->rounds, time_ns))
        return;
    engine->rounds.due_ns = min_u64(engine->rounds.due_ns, time_ns + 2 * engine_period_ns(engine));
}

static void remove_at(struct rounds *rounds, size_t index)
{
    rounds->active.items[index]->turn.is_in_active_list = false;
    vec_swap_remove(&rounds->active, index);
}

void rounds_remove(struct rounds *rounds, struct watch *watch)
{
    for (size_t i = rounds->active.count; watch->turn.is_in_active_list && i-- > 0;)
        if (rounds->active.items[i] == watch)
            remove_at(rounds, i);
}

static void update_active_list(struct engine *engine, uint64_t now_ns)
{
    const struct tasks *tasks = engine->config.tasks;
    struct generation *generation = &engine->rounds.generation;
    if (generation->threads_added == tasks->threads_added && generation->epoch == engine->epoch &&
        generation->chosen_tid == engine->chooser.chosen_tid)
        return;
    *generation = (struct generation){.threads_added = tasks->threads_added,
                                      .epoch = engine->epoch,
                                      .chosen_tid = engine->chooser.chosen_tid};
    vec_each(thread, &tasks->threads) {
        chooser_consider(&engine->chooser, *thread);
        add_unless_quiet(engine, watch_of(engine, *thread), now_ns);
    }
}

/* Goes on round the threads of one pace from where the last round stopped, while time lasts. */
static void poll_in_turn(struct engine *engine, enum pace pace, uint64_t round_ns,
                         uint64_t allowance_ns)
{
    struct rounds *rounds = &engine->rounds;
    const struct tasks *tasks = engine->config.tasks;
    size_t count = pace == PACE_QUIET ? tasks->threads.count : rounds->active.count;
    size_t *next = &rounds->next_in_turn[pace];
    uint64_t deadline_ns = engine_now_ns(engine) + allowance_ns;
    size_t polls = 0;
    for (size_t i = 0; i < count; i++) {
        *next = (*next + 1) % count;
        struct watch *watch = pace == PACE_QUIET ? watch_of(engine, tasks->threads.items[*next])
                                                 : rounds->active.items[*next];
        if (pace_of(engine, watch, round_ns) != pace || watch->turn.polled_ns >= round_ns)
            continue;
        poll_thread(engine, watch);
        add_unless_quiet(engine, watch, round_ns);
        polls++;
        if (polls >= LEAST_POLLS && engine_now_ns(engine) >= deadline_ns)
            return;
    }
}

static void poll_by_pace(struct engine *engine, uint64_t now_ns)
{
    struct rounds *rounds = &engine->rounds;
    uint64_t elapsed_ns = min_u64(now_ns - rounds->last_ns, LIVELY_NS);
    update_active_list(engine, now_ns);
    for (size_t i = rounds->active.count; i-- > 0;) {
        enum pace pace = pace_of(engine, rounds->active.items[i], now_ns);
        if (pace == PACE_EVERY_ROUND)
            poll_thread(engine, rounds->active.items[i]);
        else if (pace == PACE_QUIET)
            remove_at(rounds, i);
    }
    poll_in_turn(engine, PACE_LIVELY, now_ns, elapsed_ns * LIVELY_PERCENT / 100);
    poll_in_turn(engine, PACE_NEW, now_ns, elapsed_ns * NEW_PERCENT / 100);
    poll_in_turn(engine, PACE_QUIET, now_ns, elapsed_ns * QUIET_PERCENT / 100);
}

static void poll_by_draw(struct engine *engine)
{
    struct thread *thread = chooser_draw(&engine->chooser);
    if (thread && !poll_thread(engine, watch_of(engine, thread)))
        chooser_count_miss(&engine->chooser);
}

static bool is_calm(const struct engine *engine, uint64_t now_ns)
{
    return sampler_has_timer(engine->config.lineup.first) &&
           !rounds_are_at_full_rate(&engine->rounds, now_ns) &&
           engine_period_ns(engine) <= CALM_INTERVAL_NS;
}

uint64_t rounds_wake_ns(struct engine *engine, uint64_t now_ns)
{
    struct sampler *first = engine->config.lineup.first;
    bool can_await = first->ops->await_change && !engine->config.lineup.counter;
    if (can_await && is_calm(engine, now_ns) &&
        first->ops->await_change(first, engine->rounds.due_ns))
        return NEVER;
    return engine->rounds.due_ns;
}

/* Varied at random, so that rounds cannot keep step with the program. With a spread of one whole
 * period, a round's phase in that period owes nothing to the last one's. */
static uint64_t draw_interval_ns(struct engine *engine, uint64_t now_ns)
{
    struct rounds *rounds = &engine->rounds;
    uint64_t period_ns = engine_period_ns(engine);
    if (!is_calm(engine, now_ns))
        return period_ns / 2 + random_below(&rounds->random, period_ns);
    uint64_t calm_ns = saturating_sub(now_ns, rounds->full_rate_until_ns);
    uint64_t mean_ns = min_u64(CALM_INTERVAL_NS + calm_ns / CALM_INTERVALS, CALMEST_INTERVAL_NS);
    return mean_ns * 3 / 4 + random_below(&rounds->random, mean_ns / 2);
}

void rounds_run(struct engine *engine, uint64_t now_ns)
{
    struct rounds *rounds = &engine->rounds;
    struct sampler *first = engine->config.lineup.first;
    if (first->ops->watch_for_change)
        first->ops->watch_for_change(first);
    if (engine->is_active && chooser_draws(&engine->chooser))
        poll_by_draw(engine);
    else
        poll_by_pace(engine, now_ns);
    rounds->last_ns = now_ns;
    if (!engine->is_active)
        return;
    /* Lateness is made up, so that the rate holds; but not in a burst. */
    uint64_t interval_ns = draw_interval_ns(engine, now_ns);
    rounds->due_ns = max_u64(rounds->due_ns + interval_ns, now_ns + interval_ns / 2);
}
