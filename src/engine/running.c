#include "engine/running.h"

#include "engine/policy.h"
#include "engine/waits.h"

#define AT_ONCE_NS (200 * MICROSECOND)
/* With lower odds than this, a thread's kernel time is not worth following it for. */
#define LEAST_ODDS_TO_FOLLOW 0.1

static struct process_ledger *ledger_of(struct process *process)
{
    static const struct attachment_type type = {.size = sizeof(struct process_ledger)};
    return attachment_get(&process->attachments, &type);
}

/* The mean time between two samples of a thread that runs. */
static uint64_t interval_ns(const struct engine *engine)
{
    return engine_period_ns(engine) * chooser_odds(&engine->chooser);
}

/* The weight of a sample that was asked for. */
static uint64_t claim_cpu(struct engine *engine, struct watch *watch, uint64_t time_ns)
{
    struct process *process = watch->thread->process;
    struct running_sample sample = {
        .time_ns = time_ns, .interval_ns = interval_ns(engine), .times = watch->ledger.times};
    watch_read_times(engine, watch, &sample.times);
    bool is_newborn =
        !watch->ledger.running.counted_ns && sample.times.cpu_ns < engine_period_ns(engine);
    struct claim claim = ledger_claim_running(&watch->ledger, ledger_of(process), sample);
    if (!is_newborn || thread_is_main(watch->thread) || !claim.unfilled_ns)
        return claim.weight_ns;
    /* Most threads that live for less than a period are never polled. One that is caught stands for
     * them too. */
    uint64_t process_cpu_ns = engine->config.host->process_cpu_ns(engine->config.host, process);
    uint64_t unseen_ns = ledger_claim_unseen(ledger_of(process), process_cpu_ns, claim.unfilled_ns,
                                             sample.interval_ns);
    watch->account.balance.cpu_ns += (int64_t)unseen_ns;
    return claim.weight_ns + unseen_ns;
}

/* procfs calls a thread that waits for a CPU "running" too. Stopping it again and again would keep
 * it from ever getting one. */
static bool may_be_queued(const struct watch *watch)
{
    return !watch->was_on_cpu || watch->ledger.is_contended;
}

bool running_is_held(const struct engine *engine, const struct watch *watch, uint64_t now_ns)
{
    struct sampler *stopper = policy_stopper(&engine->config.lineup, watch->thread);
    return stopper && stopper->ops->holds && stopper->ops->holds(stopper, watch->thread, now_ns);
}

/* The thread has a timer, and is stopped only for the kernel time that the timer does not see. */
static bool is_stopped_for_kernel(const struct engine *engine, const struct watch *watch)
{
    return sampler_has_timer(policy_sampler(&engine->config.lineup, watch->thread));
}

bool running_wants_stops(const struct engine *engine, const struct watch *watch)
{
    if (watch->thread->ended_ns || watch->epoch != engine->epoch ||
        !chooser_includes(&engine->chooser, watch->thread) ||
        !policy_stopper(&engine->config.lineup, watch->thread))
        return false;
    return !is_stopped_for_kernel(engine, watch) || watch->gauge.odds >= LEAST_ODDS_TO_FOLLOW;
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

static void poll_for_kernel(struct engine *engine, struct watch *watch, uint64_t now_ns,
                            struct sched_times times)
{
    uint64_t span_ns = min_u64(now_ns - watch->ledger.running_from_ns, interval_ns(engine));
    watch->ledger.running_from_ns = now_ns;
    kernel_gauge_update(&watch->gauge, times.cpu_ns, interval_ns(engine));
    if (running_wants_stops(engine, watch))
        rounds_keep_full_rate(&engine->rounds, now_ns);
    uint64_t weight_ns = visits_cover(engine, watch) ? 0 : draw_for_kernel(engine, watch, span_ns);
    if (weight_ns)
        request_stop(
            engine, watch,
            (struct sample_request){.time_ns = now_ns, .times = times, .asks_if_queued = true},
            (struct entry){.sample.weight_ns = weight_ns, .origin = FROM_DRAW, .leans = true});
}

void running_poll(struct engine *engine, struct watch *watch, uint64_t now_ns)
{
    struct sample_request request = {.time_ns = now_ns, .times = watch->ledger.times};
    bool has_timer = is_stopped_for_kernel(engine, watch);
    if (!has_timer && visits_cover(engine, watch)) {
        ledger_restart_running(&watch->ledger, watch->ledger.times, now_ns);
        return;
    }
    /* That costs the thread time in its stop, and matters only where stops land at calls. */
    request.asks_if_queued = may_be_queued(watch) || watch->visit.call_share > 0.02;
    if ((has_timer || request.asks_if_queued) && !watch_read_times(engine, watch, &request.times))
        return;
    if (!policy_stopper(&engine->config.lineup, watch->thread))
        return;
    if (has_timer)
        poll_for_kernel(engine, watch, now_ns, request.times);
    else if (!may_be_queued(watch) ||
             ledger_is_due(&watch->ledger, request.times, engine_period_ns(engine)))
        request_stop(engine, watch, request, (struct entry){.origin = FROM_CLAIM, .leans = true});
}

void running_take_displaced(struct engine *engine, struct watch *watch,
                            struct displacement displacement)
{
    uint64_t now_ns = engine_now_ns(engine);
    uint64_t weight_ns = displacement.interval_ns;
    if (is_stopped_for_kernel(engine, watch))
        weight_ns = draw_for_kernel(engine, watch, weight_ns);
    if (!weight_ns)
        return;
    struct entry entry = {
        .sample.weight_ns = weight_ns, .origin = FROM_DRAW, .leans = displacement.is_late};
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

static void start_under_second_sampler(struct engine *engine, struct watch *watch, uint64_t now_ns)
{
    struct sched_times times = watch->ledger.times;
    watch_read_times(engine, watch, &times);
    waits_end(engine, watch);
    ledger_restart_running(&watch->ledger, times, now_ns);
    watch->was_on_cpu = true;
    engine->rounds.due_ns = now_ns;
}

static void see_cut_stack(struct engine *engine, struct watch *watch)
{
    const struct lineup *lineup = &engine->config.lineup;
    uint64_t now_ns = engine_now_ns(engine);
    const struct sampler *before = policy_sampler(lineup, watch->thread);
    policy_see_cut_stack(watch->thread, now_ns);
    if (policy_sampler(lineup, watch->thread) != before)
        start_under_second_sampler(engine, watch, now_ns);
    rounds_keep_full_rate(&engine->rounds, now_ns);
}

/* Where nothing better can be had, a truncated stack says more than none. */
static bool may_get_whole_stacks(struct engine *engine, struct watch *watch)
{
    return policy_has_second(&engine->config.lineup, watch->thread) &&
           watch_read_times(engine, watch, &(struct sched_times){0});
}

/* A sample that is discarded takes its time with it, or others would get that. */
static void keep_or_discard(struct engine *engine, struct watch *watch, struct unwound stack,
                            struct entry entry)
{
    const struct engine_output *output = &engine->config.output;
    struct sample *sample = &entry.sample;
    sample->state = SPR_RUNNING;
    sample->mode = stack.mode;
    sample->syscall = stack.mode == IN_CALL ? stack.syscall : -1;
    if (watch_is_loading(engine, watch)) {
        account_add(engine, watch, entry);
        return;
    }
    bool is_cut = stack.verdict == STACK_IS_CUT && may_get_whole_stacks(engine, watch);
    if (is_cut)
        see_cut_stack(engine, watch);
    else
        policy_see_stack(&engine->config.lineup, watch->thread, stack.depth_bytes, sample->time_ns);
    sample->is_unsampled = is_cut || stack.verdict == STACK_IS_UNUSABLE || !sample->weight_ns;
    engine->counts.discarded += sample->is_unsampled;
    sample->stack = sample->is_unsampled ? STACK_NOT_SAMPLED
                                         : output->keep_stack(output->context, watch->thread);
    account_add(engine, watch, entry);
}

static void take_tick(struct engine *engine, struct watch *watch, const struct raw_sample *raw)
{
    if (!chooser_keep_tick(&engine->chooser))
        return;
    uint64_t weight_ns = interval_ns(engine);
    ledger_of(watch->thread->process)->claimed_ns += weight_ns;
    kernel_gauge_see_tick(&watch->gauge, weight_ns);
    watch->thread->cpu = raw->cpu;
    if (raw->time_ns > watch->turn.polled_ns)
        rounds_see_run(engine, watch, raw->time_ns);
    struct unwound stack = watch_unwind(engine, watch, raw);
    struct entry entry = {.sample = {.time_ns = raw->time_ns, .weight_ns = weight_ns}};
    if (stack.verdict != STACK_IS_FOREIGN)
        keep_or_discard(engine, watch, stack, entry);
}

static void take_requested(struct engine *engine, struct watch *watch, const struct raw_sample *raw)
{
    watch->was_on_cpu = raw->delay_ns < AT_ONCE_NS;
    watch->account.stops += !raw->is_presumed;
    if (watch->epoch != engine->epoch)
        return;
    struct entry entry = watch->asked;
    entry.sample.time_ns = raw->time_ns;
    entry.is_presumed = raw->is_presumed;
    watch_refresh(engine, watch);
    visits_see_stop(engine, watch, raw->mode == IN_CALL && !raw->is_presumed);
    bool has_ticks = watch->gauge.cpu_ns > 2 * engine_period_ns(engine);
    if (is_stopped_for_kernel(engine, watch) && has_ticks && raw->mode == IN_USER_CODE)
        return;
    struct unwound stack = watch_unwind(engine, watch, raw);
    if (stack.verdict == STACK_IS_FOREIGN)
        return;
    if (entry.origin == FROM_CLAIM)
        entry.sample.weight_ns = claim_cpu(engine, watch, raw->time_ns);
    /* A thread is mostly queued in the call that woke it, or in one by which it woke another. */
    entry.is_doubted = raw->was_queued && stack.mode == IN_CALL;
    if (entry.is_doubted)
        entry.sample.weight_ns /= DOUBT;
    keep_or_discard(engine, watch, stack, entry);
}

void running_take(struct engine *engine, const struct sampler *from, const struct raw_sample *raw)
{
    struct watch *watch = watch_of(engine, raw->thread);
    if (raw->is_restarted)
        watch->restarted_syscall = raw->syscall;
    chooser_consider(&engine->chooser, raw->thread);
    const struct lineup *lineup = &engine->config.lineup;
    bool counts = engine->is_active && chooser_includes(&engine->chooser, raw->thread);
    if (counts && from == policy_stopper(lineup, raw->thread))
        take_requested(engine, watch, raw);
    else if (counts && sampler_has_timer(from) && raw->time_ns >= engine->resumed_ns &&
             from == policy_sampler_at(lineup, raw->thread, raw->time_ns))
        take_tick(engine, watch, raw);
    int cpu = raw->cpu >= 0 ? raw->cpu : raw->thread->cpu;
    if (cpu >= 0)
        CPU_SET((size_t)cpu, &engine->busy_cpus);
}
