#include "engine/running.h"

#include "engine/policy.h"
#include "engine/waits.h"

#define AT_ONCE_NS (200 * MICROSECOND)

/* Weighs a sample that a poll has asked for. */
static void claim_cpu(struct engine *engine, struct watch *watch, struct entry *entry)
{
    struct process *process = watch->thread->process;
    struct running_sample sample = {.time_ns = entry->sample.time_ns,
                                    .interval_ns = engine_interval_ns(engine),
                                    .times = watch->ledger.times,
                                    .has_stale_times = entry->is_presumed};
    watch_read_times(engine, watch, &sample.times);
    bool is_newborn =
        !watch->ledger.running.counted_ns && sample.times.cpu_ns < engine_period_ns(engine);
    struct claim claim = ledger_claim_running(&watch->ledger, sample);
    watch_count_as_seen(watch, sample.times.cpu_ns);
    entry->sample.weight_ns = claim.weight_ns;
    if (!is_newborn || thread_is_main(watch->thread) || !claim.unfilled_ns)
        return;
    /* Most threads that live for less than a period are never polled. One that is caught stands for
     * them too. */
    uint64_t process_cpu_ns = engine->config.host->process_cpu_ns(engine->config.host, process);
    entry->others_ns = ledger_claim_unseen(process_ledger_of(process), process_cpu_ns,
                                           claim.unfilled_ns, sample.interval_ns);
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
    sample->is_unsampled =
        is_cut || stack.verdict == STACK_IS_UNUSABLE || !(sample->weight_ns + entry.others_ns);
    engine->counts.discarded += sample->is_unsampled;
    sample->stack = sample->is_unsampled ? STACK_NOT_SAMPLED
                                         : output->keep_stack(output->context, watch->thread);
    account_add(engine, watch, entry);
}

/* In nanoseconds, or in a counter's events. */
static uint64_t weight_of_tick(const struct engine *engine, const struct raw_sample *raw)
{
    uint64_t each = engine->config.lineup.counter ? raw->events : engine_period_ns(engine);
    return each * raw->odds * chooser_odds(&engine->chooser);
}

static void count_tick(struct engine *engine, const struct raw_sample *raw)
{
    engine->counts.ticks += raw->odds;
    engine->counts.sampled_events += raw->events * raw->odds;
    engine->counts.thinned_ticks += raw->odds - 1;
    if (raw->contents == RAW_HIDDEN_TASK)
        engine->counts.hidden_ticks += raw->odds;
}

static void take_tick(struct engine *engine, struct watch *watch, const struct raw_sample *raw)
{
    if (!chooser_keep_tick(&engine->chooser))
        return;
    count_tick(engine, raw);
    uint64_t weight_ns = weight_of_tick(engine, raw);
    engine_count_machine_time(engine, raw->odds);
    watch_count_as_seen(watch, weight_ns);
    kernel_gauge_see_tick(&watch->gauge, weight_ns);
    watch->thread->cpu = raw->cpu;
    if (raw->time_ns > watch->turn.polled_ns)
        rounds_see_run(engine, watch, raw->time_ns);
    struct unwound stack = watch_unwind(engine, watch, raw);
    if (stack.verdict == STACK_IS_FOREIGN)
        return;
    struct entry entry = {.sample = {.time_ns = raw->time_ns, .weight_ns = weight_ns}};
    if (!watch_is_loading(engine, watch))
        entry.sample.kernel_stack = engine_keep_kernel_stack(engine, raw);
    keep_or_discard(engine, watch, stack, entry);
}

/* For a CPU that is idle, or runs what sprof cannot see. */
static void take_tick_of_no_thread(struct engine *engine, const struct raw_sample *raw)
{
    const struct engine_output *output = &engine->config.output;
    if (!engine->is_active || raw->time_ns < engine->resumed_ns)
        return;
    count_tick(engine, raw);
    if (raw->contents != RAW_IDLE_CPU || engine->config.lineup.counter)
        return;
    struct sample sample = {.time_ns = raw->time_ns,
                            .weight_ns = weight_of_tick(engine, raw),
                            .kernel_stack = engine_keep_kernel_stack(engine, raw),
                            .state = SPR_CPU_IDLE,
                            .syscall = -1};
    output->take_idle_tick(output->context, raw->cpu, &sample);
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
    entry.follows_miss = raw->follows_miss;
    watch_refresh(engine, watch);
    visits_see_stop(engine, watch, raw->mode == IN_CALL && !raw->is_presumed);
    bool has_ticks = !kernel_gauge_is_newborn(&watch->gauge, engine_period_ns(engine));
    if (policy_gives_timer(&engine->config.lineup, watch->thread) && has_ticks &&
        raw->mode == IN_USER_CODE)
        return;
    struct unwound stack = watch_unwind(engine, watch, raw);
    if (stack.verdict == STACK_IS_FOREIGN)
        return;
    if (entry.origin == FROM_CLAIM)
        claim_cpu(engine, watch, &entry);
    /* A thread is mostly queued in the call that woke it, or in one by which it woke another. */
    entry.is_doubted = raw->was_queued && stack.mode == IN_CALL;
    if (entry.is_doubted)
        entry.sample.weight_ns /= DOUBT;
    keep_or_discard(engine, watch, stack, entry);
}

void running_take(struct engine *engine, const struct sampler *from, const struct raw_sample *raw)
{
    if (!raw->thread) {
        take_tick_of_no_thread(engine, raw);
        return;
    }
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
