#include "engine/requests.h"

#include "engine/policy.h"
#include "engine/waits.h"

/* With lower odds than this, a thread's kernel time is not worth following it for. */
#define LEAST_ODDS_TO_FOLLOW 0.1
/* Asking whether a thread was queued lengthens its stop, and matters only if stops land at calls.
 */
#define CALL_SHARE_TO_ASK 0.02

enum {
    MOST_INTERVALS_IN_SPAN = 32
};

/* procfs calls a thread that waits for a CPU "running" too. Stopping it again and again would keep
 * it from ever getting one. */
static bool may_be_queued(const struct watch *watch)
{
    return !watch->was_on_cpu || watch->ledger.is_contended;
}

bool requests_hold(const struct engine *engine, const struct watch *watch, uint64_t now_ns)
{
    struct sampler *stopper = policy_stopper(&engine->config.lineup, watch->thread);
    return stopper && stopper->ops->holds && stopper->ops->holds(stopper, watch->thread, now_ns);
}

bool requests_are_wanted(const struct engine *engine, const struct watch *watch)
{
    if (watch->thread->ended_ns || watch->epoch != engine->epoch ||
        !chooser_includes(&engine->chooser, watch->thread) ||
        !policy_stopper(&engine->config.lineup, watch->thread))
        return false;
    return !policy_gives_timer(&engine->config.lineup, watch->thread) ||
           watch->gauge.odds >= LEAST_ODDS_TO_FOLLOW;
}

/* `entry` is what the sample is to be, but for what the stop finds. */
static void request_stop(struct engine *engine, struct watch *watch, struct sample_request request,
                         struct entry entry)
{
    struct sampler *stopper = policy_stopper(&engine->config.lineup, watch->thread);
    watch->asked = entry;
    request.thread = watch->thread;
    switch (stopper->ops->request(stopper, &request)) {
    case SAMPLE_COMES:
        rounds_keep_full_rate(&engine->rounds, request.time_ns);
        break;
    case SAMPLE_DENIED:
        engine->counts.discarded++;
        policy_see_denial(watch->thread, request.time_ns);
        break;
    default:
        break;
    }
}

/* Draws whether to take a sample of kernel time that would stand for `span_ns`. Gives its weight,
 * or 0. */
static uint64_t draw_for_kernel(struct engine *engine, const struct watch *watch, uint64_t span_ns)
{
    const uint64_t lots = 1 << 20;
    double odds = watch->gauge.odds;
    bool is_drawn = (double)random_below(&engine->rounds.random, lots) < odds * (double)lots;
    return is_drawn ? (uint64_t)((double)span_ns / odds) : 0;
}

/* For a thread whose timer is blind to the kernel. */
static void request_for_kernel(struct engine *engine, struct watch *watch,
                               struct sample_request request)
{
    uint64_t interval_ns = engine_interval_ns(engine);
    uint64_t span_ns = min_u64(saturating_sub(request.time_ns, watch->ledger.running_from_ns),
                               MOST_INTERVALS_IN_SPAN * interval_ns);
    watch->ledger.running_from_ns = request.time_ns;
    kernel_gauge_update(&watch->gauge, request.times.cpu_ns, interval_ns);
    if (requests_are_wanted(engine, watch))
        rounds_keep_full_rate(&engine->rounds, request.time_ns);
    uint64_t weight_ns = visits_cover(engine, watch) ? 0 : draw_for_kernel(engine, watch, span_ns);
    request.asks_if_queued = true;
    if (weight_ns)
        request_stop(
            engine, watch, request,
            (struct entry){.sample.weight_ns = weight_ns, .origin = FROM_DRAW, .leans = true});
}

/* For a thread that has no timer. */
static void request_claim(struct engine *engine, struct watch *watch, struct sample_request request)
{
    if (visits_cover(engine, watch)) {
        watch->ledger.running_from_ns = request.time_ns;
        return;
    }
    request.asks_if_queued = may_be_queued(watch) || watch->visit.call_share > CALL_SHARE_TO_ASK;
    if (request.asks_if_queued && !watch_read_times(engine, watch, &request.times))
        return;
    if (!may_be_queued(watch) ||
        ledger_is_due(&watch->ledger, request.times, engine_period_ns(engine)))
        request_stop(engine, watch, request, (struct entry){.origin = FROM_CLAIM, .leans = true});
}

void requests_see_running(struct engine *engine, struct watch *watch, uint64_t now_ns)
{
    const struct lineup *lineup = &engine->config.lineup;
    struct sample_request request = {.time_ns = now_ns, .times = watch->ledger.times};
    if (!policy_gives_timer(lineup, watch->thread)) {
        request_claim(engine, watch, request);
        return;
    }
    /* Its counts go when it ends, so they are read under any timer. */
    if (watch_read_times(engine, watch, &request.times) && policy_stopper(lineup, watch->thread))
        request_for_kernel(engine, watch, request);
}

void requests_see_displaced(struct engine *engine, struct watch *watch,
                            struct displacement displacement)
{
    uint64_t now_ns = engine_now_ns(engine);
    uint64_t weight_ns = displacement.interval_ns;
    if (policy_gives_timer(&engine->config.lineup, watch->thread))
        weight_ns = draw_for_kernel(engine, watch, weight_ns);
    if (!weight_ns)
        return;
    struct entry entry = {
        .sample.weight_ns = weight_ns, .origin = FROM_DRAW, .leans = displacement.leans};
    rounds_see_run(engine, watch, now_ns);
    if (displacement.is_running) {
        request_stop(engine, watch,
                     (struct sample_request){.time_ns = now_ns, .times = watch->visit.seen}, entry);
    } else if (waits_poll(engine, watch, now_ns) == THREAD_BLOCKED && watch->wait.stack) {
        /* The timer fell in the part of the call that leads up to its wait. */
        entry.sample = (struct sample){.time_ns = now_ns,
                                       .weight_ns = weight_ns,
                                       .stack = watch->wait.stack,
                                       .state = SPR_RUNNING,
                                       .mode = watch->wait.syscall >= 0 ? IN_CALL : IN_FAULT,
                                       .syscall = watch->wait.syscall};
        account_add(engine, watch, entry);
    }
}
