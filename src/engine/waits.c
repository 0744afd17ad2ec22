#include "engine/waits.h"

#include "engine/policy.h"

enum {
    MOST_TRIES = 3, /* for a stack that is larger than its copy */
    MOST_PERIODS_PUT_OFF = 4,
};

void waits_extend(struct watch *watch, uint64_t time_ns)
{
    struct sample *wait = &watch->wait;
    if (!wait->stack)
        return;
    /* Counted at once, so that the next poll cannot claim this time again. */
    watch->ledger.waiting.counted_ns += saturating_sub(time_ns, wait->time_ns);
    watch->ledger.waiting_from_ns = time_ns;
    wait->weight_ns = saturating_sub(wait->weight_ns + time_ns, wait->time_ns);
    wait->time_ns = time_ns;
}

void waits_flush(struct engine *engine, struct watch *watch)
{
    if (watch->wait.stack && watch->wait.weight_ns)
        account_add(engine, watch, (struct entry){.sample = watch->wait});
    watch->wait.weight_ns = 0;
}

void waits_end(struct engine *engine, struct watch *watch)
{
    waits_flush(engine, watch);
    watch->wait.stack = 0;
}

void waits_take(struct engine *engine, struct watch *watch, const struct raw_sample *raw)
{
    const struct engine_output *output = &engine->config.output;
    struct unwound stack = watch_unwind(engine, watch, raw);
    if (stack.verdict != STACK_IS_USABLE || watch_is_loading(engine, watch))
        return;
    watch->wait = (struct sample){.thread = watch->thread,
                                  .time_ns = raw->time_ns,
                                  .stack = output->keep_stack(output->context, watch->thread),
                                  .kernel_stack = engine_keep_kernel_stack(engine, raw),
                                  .state = SPR_WAITING,
                                  .syscall = raw->syscall,
                                  .is_idle = raw->is_idle};
}

static void show_wait(struct engine *engine, struct watch *watch, const struct blocked_call *call)
{
    const struct engine_output *output = &engine->config.output;
    if (output->see_wait)
        output->see_wait(output->context, &watch->wait, call);
}

/* Takes the stack of the wait that `call` shows. False if the thread moved meanwhile. */
static bool open_wait(struct engine *engine, struct watch *watch, const struct blocked_call *call,
                      uint64_t now_ns)
{
    const struct lineup *lineup = &engine->config.lineup;
    struct sample_request request = {.thread = watch->thread,
                                     .time_ns = now_ns,
                                     .times = watch->ledger.times,
                                     .call = call,
                                     .restarted_syscall = watch->restarted_syscall};
    for (int tries = 0; !watch->wait.stack && tries < MOST_TRIES; tries++)
        if (lineup->waits->ops->request(lineup->waits, &request) != SAMPLE_COMES)
            break;
    if (!watch->wait.stack)
        return false;
    wakes_open(engine, watch, call);
    show_wait(engine, watch, call);
    struct sampler *sampler = policy_stopper(lineup, watch->thread);
    if (sampler && sampler->ops->see_wait)
        sampler->ops->see_wait(sampler, watch->thread, call);
    return true;
}

/* Adds up to `span_ns` to the weight of the wait, and gives how much. */
static uint64_t add_to_wait(struct engine *engine, struct watch *watch, uint64_t now_ns,
                            uint64_t span_ns)
{
    uint64_t added_ns =
        ledger_claim_waiting(&watch->ledger, now_ns, span_ns, engine_period_ns(engine));
    watch->wait.weight_ns += added_ns;
    return added_ns;
}

/* Ends the wait that the last poll saw, and gives how much of `span_ns` that took. Between close
 * polls the time goes to what the later one sees; after a long gap the counts say how much more
 * the wait lasted, and it shares that with a new one. */
static uint64_t close_wait(struct engine *engine, struct watch *watch, uint64_t now_ns,
                           uint64_t span_ns, uint64_t busy_ns)
{
    uint64_t tail_ns = 0;
    if (watch->wait.stack && span_ns > 2 * engine_period_ns(engine)) {
        uint64_t wait_count = watch->turn.is_blocked ? 2 : 1;
        tail_ns = add_to_wait(engine, watch, now_ns, saturating_sub(span_ns, busy_ns) / wait_count);
        watch->wait.time_ns += tail_ns;
    }
    waits_end(engine, watch);
    return tail_ns;
}

static void note_change(struct engine *engine, struct watch *watch, uint64_t now_ns)
{
    /* A thread that is found waiting, and has hardly run, is most likely one of a pool. */
    if (!watch->turn.is_seen && watch->ledger.times.cpu_ns <= MILLISECOND &&
        !thread_is_main(watch->thread))
        return;
    watch->turn.changed_ns = now_ns;
    rounds_keep_full_rate(&engine->rounds, now_ns);
}

/* For a poll that got no stack. The next one stands for some of its span too. */
static void put_off_span(struct engine *engine, struct watch *watch, uint64_t now_ns,
                         uint64_t span_ns)
{
    watch->ledger.waiting_from_ns =
        now_ns - min_u64(span_ns, MOST_PERIODS_PUT_OFF * engine_period_ns(engine));
}

/* For a thread that has run since the last poll, or has no wait yet. */
static enum thread_state poll_after_change(struct engine *engine, struct watch *watch,
                                           uint64_t now_ns, uint64_t span_ns,
                                           struct sched_times times)
{
    struct ledger *ledger = &watch->ledger;
    uint64_t busy_ns = saturating_sub(times.cpu_ns + times.queued_ns,
                                      ledger->times.cpu_ns + ledger->times.queued_ns);
    ledger->times = times;
    wakes_expect(engine, watch);
    struct blocked_call call;
    enum thread_state state = watch_read_state(engine, watch, &call);
    if (state == THREAD_UNREADABLE)
        return state;
    watch->turn.is_blocked = state == THREAD_BLOCKED;
    span_ns -= close_wait(engine, watch, now_ns, span_ns, busy_ns);
    note_change(engine, watch, now_ns);
    if (state == THREAD_RUNNING)
        return state;
    if (!engine->config.lineup.first->reports_tasks)
        watch_refresh(engine, watch);
    if (open_wait(engine, watch, &call, now_ns))
        add_to_wait(engine, watch, now_ns, span_ns);
    else
        put_off_span(engine, watch, now_ns, span_ns);
    return state;
}

static enum thread_state poll_for_wait(struct engine *engine, struct watch *watch, uint64_t now_ns)
{
    uint64_t span_ns = saturating_sub(now_ns, watch->ledger.waiting_from_ns);
    watch->ledger.waiting_from_ns = now_ns;
    /* Most polls are of a thread that is as it was, and then one read tells so. */
    if (!watch->turn.is_blocked) {
        enum thread_state state = watch_read_state(engine, watch, &(struct blocked_call){0});
        if (state != THREAD_BLOCKED)
            return state;
    }
    struct sched_times times;
    if (!watch_read_times(engine, watch, &times))
        return THREAD_UNREADABLE;
    if (!watch->wait.stack || sched_times_show_a_run(&watch->ledger.times, &times))
        return poll_after_change(engine, watch, now_ns, span_ns, times);
    add_to_wait(engine, watch, now_ns, span_ns);
    watch->wait.time_ns = now_ns;
    show_wait(engine, watch, NULL);
    return THREAD_BLOCKED;
}

enum thread_state waits_poll(struct engine *engine, struct watch *watch, uint64_t now_ns)
{
    enum thread_state state = chooser_draws(&engine->chooser)
                                  ? watch_read_state(engine, watch, &(struct blocked_call){0})
                                  : poll_for_wait(engine, watch, now_ns);
    if (state == THREAD_BLOCKED)
        watch->ledger.running_from_ns = now_ns;
    return state;
}
