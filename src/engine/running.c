#include "engine/running.h"

#include "engine/policy.h"
#include "engine/waits.h"

#define AT_ONCE_NS (200 * MICROSECOND)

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

static void emit(struct engine *engine, struct watch *watch, uint32_t stack, uint64_t time_ns,
                 uint64_t weight_ns)
{
    const struct engine_output *output = &engine->config.output;
    output->take_sample(output->context, &(struct sample){.thread = watch->thread,
                                                          .time_ns = time_ns,
                                                          .weight_ns = weight_ns,
                                                          .stack = stack,
                                                          .state = SPR_RUNNING,
                                                          .syscall = -1});
}

/* The weight of a sample that was asked for. */
static uint64_t claim_cpu(struct engine *engine, struct watch *watch, uint64_t time_ns,
                          bool is_in_call)
{
    struct process *process = watch->thread->process;
    struct running_sample sample = {.time_ns = time_ns,
                                    .interval_ns = interval_ns(engine),
                                    .times = watch->ledger.times,
                                    .is_in_call = is_in_call};
    watch_read_times(engine, watch, &sample.times);
    bool is_newborn =
        !watch->ledger.running.counted_ns && sample.times.cpu_ns < engine_period_ns(engine);
    struct claim claim = ledger_claim_running(&watch->ledger, ledger_of(process), sample);
    if (!is_newborn || thread_is_main(watch->thread) || !claim.unfilled_ns)
        return claim.weight_ns;
    /* Most threads that live for less than a period are never polled. One that is caught stands for
     * them too. */
    uint64_t process_cpu_ns = engine->config.host->process_cpu_ns(engine->config.host, process);
    return claim.weight_ns + ledger_claim_unseen(ledger_of(process), process_cpu_ns,
                                                 claim.unfilled_ns, sample.interval_ns);
}

/* procfs calls a thread that waits for a CPU "running" too. Stopping it again and again would keep
 * it from ever getting one. */
static bool may_be_queued(const struct watch *watch)
{
    return !watch->was_on_cpu || watch->ledger.is_contended;
}

static void charge_last_wait(struct engine *engine, struct watch *watch, uint64_t now_ns)
{
    uint64_t weight_ns = watch->last_wait_stack ? claim_cpu(engine, watch, now_ns, false) : 0;
    if (weight_ns)
        emit(engine, watch, watch->last_wait_stack, now_ns, weight_ns);
}

void running_request(struct engine *engine, struct watch *watch, struct sampler *sampler,
                     uint64_t now_ns)
{
    if (may_be_queued(watch)) {
        struct sched_times times;
        if (!watch_read_times(engine, watch, &times) ||
            !ledger_is_due(&watch->ledger, times, engine_period_ns(engine)))
            return;
    }
    struct sample_request request = {
        .thread = watch->thread, .time_ns = now_ns, .times = watch->ledger.times};
    switch (sampler->ops->request(sampler, &request)) {
    case SAMPLE_COMES:
        rounds_keep_full_rate(&engine->rounds, now_ns);
        break;
    case SAMPLE_DECLINED:
        break;
    case SAMPLE_NOT_WORTH_IT:
        watch->ledger.running_from_ns = now_ns;
        break;
    case SAMPLE_IS_AS_BEFORE:
        charge_last_wait(engine, watch, now_ns);
        break;
    case SAMPLE_FOUND_BLOCKED:
        waits_poll(engine, watch, engine_now_ns(engine));
        break;
    case SAMPLE_DENIED:
        engine->counts.discarded++;
        policy_see_denial(watch->thread, now_ns);
        break;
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

static void discard_cut_stack(struct engine *engine, struct watch *watch)
{
    const struct lineup *lineup = &engine->config.lineup;
    uint64_t now_ns = engine_now_ns(engine);
    const struct sampler *before = policy_sampler(lineup, watch->thread);
    policy_see_cut_stack(watch->thread, now_ns);
    if (policy_sampler(lineup, watch->thread) != before)
        start_under_second_sampler(engine, watch, now_ns);
    rounds_keep_full_rate(&engine->rounds, now_ns);
    engine->counts.discarded++;
}

/* Where nothing better can be had, a truncated stack says more than none. */
static bool may_get_whole_stacks(struct engine *engine, struct watch *watch)
{
    return policy_has_second(&engine->config.lineup, watch->thread) &&
           watch_read_times(engine, watch, &(struct sched_times){0});
}

static void keep_or_discard(struct engine *engine, struct watch *watch, struct unwound stack,
                            uint64_t time_ns, uint64_t weight_ns)
{
    const struct engine_output *output = &engine->config.output;
    if (watch_is_loading(engine, watch)) {
        engine->counts.loading_cpu_ns += weight_ns;
        return;
    }
    if (stack.verdict == STACK_IS_CUT && may_get_whole_stacks(engine, watch)) {
        discard_cut_stack(engine, watch);
        return;
    }
    policy_see_stack(&engine->config.lineup, watch->thread, stack.depth_bytes, time_ns);
    if (stack.verdict == STACK_IS_UNUSABLE || !weight_ns)
        engine->counts.discarded++;
    else
        emit(engine, watch, output->keep_stack(output->context, watch->thread), time_ns, weight_ns);
}

static void take_tick(struct engine *engine, struct watch *watch, const struct raw_sample *raw)
{
    if (!chooser_keep_tick(&engine->chooser))
        return;
    uint64_t weight_ns = interval_ns(engine);
    ledger_of(watch->thread->process)->claimed_ns += weight_ns;
    struct unwound stack = watch_unwind(engine, watch, raw);
    if (stack.verdict != STACK_IS_FOREIGN)
        keep_or_discard(engine, watch, stack, raw->time_ns, weight_ns);
}

static void take_requested(struct engine *engine, struct watch *watch, const struct raw_sample *raw)
{
    watch->was_on_cpu = raw->delay_ns < AT_ONCE_NS;
    if (watch->epoch != engine->epoch)
        return;
    struct unwound stack = watch_unwind(engine, watch, raw);
    if (stack.verdict == STACK_IS_FOREIGN)
        return;
    /* A sample that is discarded takes its time with it, or the next one would get that. */
    uint64_t weight_ns = claim_cpu(engine, watch, raw->time_ns, raw->syscall >= 0);
    watch_refresh(engine, watch);
    keep_or_discard(engine, watch, stack, raw->time_ns, weight_ns);
}

void running_take(struct engine *engine, const struct sampler *from, const struct raw_sample *raw)
{
    struct watch *watch = watch_of(engine, raw->thread);
    if (raw->is_restarted)
        watch->restarted_syscall = raw->syscall;
    chooser_consider(&engine->chooser, raw->thread);
    bool counts = engine->is_active && chooser_includes(&engine->chooser, raw->thread) &&
                  policy_sampler_at(&engine->config.lineup, raw->thread, raw->time_ns) == from;
    if (counts && !sampler_has_timer(from))
        take_requested(engine, watch, raw);
    else if (counts && raw->time_ns >= engine->resumed_ns)
        take_tick(engine, watch, raw);
    int cpu = raw->cpu >= 0 ? raw->cpu : raw->thread->cpu;
    if (cpu >= 0)
        CPU_SET((size_t)cpu, &engine->busy_cpus);
}
