#include "engine/requests.h"

/* Between these shares of samples in calls, a thread keeps the way that it is sampled. */
#define SHARE_TO_START 0.12
#define SHARE_TO_END 0.03
#define NEWEST_SAMPLE_PART (1.0 / 64)
/* After this long without a CPU, a thread's last one is not worth visiting. */
#define RESTING_NS (100 * MILLISECOND)
/* After longer than this in the queue, sprof came in when the scheduler saw fit, and not when its
 * timer fell. That is mostly as a thread begins to wait. */
#define LATE_NS (20 * MICROSECOND)
#define LATE_AT_WAIT_NS (4 * MICROSECOND)
/* A scheduler that often keeps sprof waiting does so just after a thread has woken, so the visits
 * that it lets in are no fair choice. */
#define OFTEN_LATE_SHARE 0.05
#define MOSTLY_LATE_SHARE 0.8

enum {
    VISITS_TO_ALL_CPUS = 8, /* so the fewer CPUs there are, the less often sprof moves */
    MOST_VISITS_IN_PERIOD = 4,
    MOST_CANDIDATES = 16, /* of each kind, in one visit */
};

void visits_init(struct visits *visits)
{
    *visits = (struct visits){.cpu = -1, .due_ns = NEVER};
}

void visits_deinit(struct visits *visits)
{
    vec_deinit(&visits->wanted);
}

void visits_remove(struct visits *visits, struct watch *watch)
{
    for (size_t i = visits->wanted.count; watch->visit.is_wanted && i-- > 0;) {
        if (visits->wanted.items[i] == watch) {
            vec_swap_remove(&visits->wanted, i);
            watch->visit.is_wanted = false;
        }
    }
}

void visits_see_stop(struct engine *engine, struct watch *watch, bool is_in_call)
{
    struct visit *visit = &watch->visit;
    visit->call_share += (is_in_call - visit->call_share) * NEWEST_SAMPLE_PART;
    visit->ran_ns = engine_now_ns(engine);
    if (visit->call_share < SHARE_TO_END) {
        visits_remove(&engine->visits, watch);
    } else if (visit->call_share > SHARE_TO_START && !visit->is_wanted &&
               !engine->visits.are_impossible && !chooser_draws(&engine->chooser)) {
        visit->is_wanted = true;
        vec_push(&engine->visits.wanted, watch);
    }
}

static bool can_be_reached(const struct engine *engine, const struct watch *watch)
{
    int cpu = watch->thread->cpu;
    return cpu >= 0 && cpu < CPU_SETSIZE && CPU_ISSET((size_t)cpu, engine->config.host->own_cpus);
}

static bool is_visited(const struct engine *engine, const struct watch *watch, uint64_t now_ns)
{
    return watch->visit.is_wanted && can_be_reached(engine, watch) &&
           now_ns < watch->visit.ran_ns + RESTING_NS && requests_are_wanted(engine, watch);
}

bool visits_cover(const struct engine *engine, const struct watch *watch)
{
    return is_visited(engine, watch, engine_now_ns(engine));
}

static bool has_run(struct engine *engine, struct watch *watch, uint64_t now_ns)
{
    struct sched_times before = watch->visit.seen;
    if (!watch_read_times(engine, watch, &watch->visit.seen) ||
        !sched_times_show_a_run(&before, &watch->visit.seen))
        return false;
    watch->visit.ran_ns = now_ns;
    return true;
}

/* Among the threads that were last seen on this CPU, or else among the others. */
static struct watch *find_displaced(struct engine *engine, const struct arrival *arrival,
                                    bool was_seen_here, uint64_t now_ns)
{
    struct visits *visits = &engine->visits;
    struct host *host = engine->config.host;
    size_t tries = 0;
    for (size_t i = 0; i < visits->wanted.count && tries < MOST_CANDIDATES; i++) {
        visits->next_candidate = (visits->next_candidate + 1) % visits->wanted.count;
        struct watch *watch = visits->wanted.items[visits->next_candidate];
        if ((watch->thread->cpu == arrival->cpu) != was_seen_here ||
            !is_visited(engine, watch, now_ns))
            continue;
        tries++;
        if (has_run(engine, watch, now_ns) &&
            host->read_departure_ns(host, watch->thread) == arrival->switch_ns)
            return watch;
    }
    return NULL;
}

static uint64_t mean_interval_ns(const struct engine *engine)
{
    return engine_period_ns(engine) / min_u64(engine->visits.cpu_count, MOST_VISITS_IN_PERIOD);
}

static void give_up(struct visits *visits)
{
    visits->are_impossible = true;
    while (visits->wanted.count)
        visits_remove(visits, *vec_last(&visits->wanted));
}

void visits_run(struct engine *engine)
{
    struct visits *visits = &engine->visits;
    struct host *host = engine->config.host;
    uint64_t now_ns = engine_now_ns(engine);
    if (now_ns < visits->due_ns || !engine->is_active)
        return;
    visits->due_ns = NEVER;
    struct arrival arrival;
    if (!host->read_arrival(host, &arrival)) {
        give_up(visits);
        return;
    }
    uint64_t delay_ns = saturating_sub(host->own_queued_ns(host), visits->own_queued_ns);
    struct watch *watch = find_displaced(engine, &arrival, true, now_ns)
                              ?: find_displaced(engine, &arrival, false, now_ns);
    if (!watch && visits->cpu_count == 1)
        visits->visits_left = 0;
    if (!watch || requests_hold(engine, watch, now_ns))
        return;
    watch->thread->cpu = arrival.cpu;
    bool is_running = watch_read_state(engine, watch, &(struct blocked_call){0}) == THREAD_RUNNING;
    bool is_late = delay_ns > (is_running ? LATE_NS : LATE_AT_WAIT_NS);
    visits->late_share += (is_late - visits->late_share) * NEWEST_SAMPLE_PART;
    /* Some schedulers seldom let a thread in at once. Late samples are then better than none. */
    if (is_late && visits->late_share < MOSTLY_LATE_SHARE)
        return;
    requests_see_displaced(
        engine, watch,
        (struct displacement){.interval_ns = mean_interval_ns(engine) * visits->cpu_count,
                              .is_running = is_running,
                              .leans = visits->late_share > OFTEN_LATE_SHARE});
}

/* Gives the turn to the next CPU that a visited thread was last seen on. */
static void choose_cpu(struct engine *engine, uint64_t now_ns)
{
    struct visits *visits = &engine->visits;
    struct host *host = engine->config.host;
    uint64_t most_age_ns = visits->wanted.count * MILLISECOND;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    vec_each(watch, &visits->wanted) {
        if (!is_visited(engine, *watch, now_ns))
            continue;
        if (sched_times_show_a_run(&(*watch)->visit.seen, &(*watch)->ledger.times))
            (*watch)->visit.ran_ns = now_ns;
        /* A thread that sleeps often is soon woken on another CPU than sprof's. */
        host->refresh(host, (*watch)->thread, false, most_age_ns);
        if (can_be_reached(engine, *watch))
            CPU_SET((size_t)(*watch)->thread->cpu, &cpus);
    }
    visits->cpu_count = (unsigned)CPU_COUNT(&cpus);
    if (!visits->cpu_count) {
        visits->cpu = -1;
        return;
    }
    do
        visits->cpu = (visits->cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET((size_t)visits->cpu, &cpus));
    visits->visits_left = (unsigned)max_u64(VISITS_TO_ALL_CPUS / visits->cpu_count, 1);
}

uint64_t visits_plan(struct engine *engine)
{
    struct visits *visits = &engine->visits;
    uint64_t now_ns = engine_now_ns(engine);
    if (!engine->is_active || !visits->wanted.count) {
        visits->cpu = -1;
        visits->visits_left = 0;
        visits->due_ns = NEVER;
        return NEVER;
    }
    if (visits->due_ns == NEVER) {
        if (!visits->visits_left)
            choose_cpu(engine, now_ns);
        if (visits->cpu < 0)
            return NEVER;
        visits->visits_left--;
        uint64_t interval_ns = mean_interval_ns(engine);
        visits->due_ns =
            visits->last_ns + interval_ns / 2 + random_below(&engine->rounds.random, interval_ns);
        visits->due_ns = max_u64(visits->due_ns, now_ns + interval_ns / 4);
        visits->last_ns = visits->due_ns;
    }
    visits->own_queued_ns = engine->config.host->own_queued_ns(engine->config.host);
    return visits->due_ns;
}
