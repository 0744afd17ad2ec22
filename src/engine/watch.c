#include "engine/waits.h"

#define FOUND_LATE_NS (60 * MILLISECOND) /* at most, mostly, after a birth */
#define REFRESH_INTERVAL_NS (20 * MILLISECOND)

static void watch_deinit(void *watch)
{
    vec_deinit(&((struct watch *)watch)->account.held);
    vec_deinit(&((struct watch *)watch)->wakes);
}

static const struct attachment_type watch_type = {.size = sizeof(struct watch),
                                                  .deinit = watch_deinit};

struct watch *watch_find(const struct thread *thread)
{
    return attachment_find(&thread->attachments, &watch_type);
}

struct watch *watch_of(struct engine *engine, struct thread *thread)
{
    struct watch *watch = attachment_get(&thread->attachments, &watch_type);
    if (watch->thread)
        return watch;
    /* The counts of a thread born during this epoch start at zero, so they are not stale. */
    uint64_t now_ns = engine_now_ns(engine);
    uint64_t from_ns = max_u64(now_ns - engine_period_ns(engine), engine->resumed_ns);
    *watch = (struct watch){.thread = thread,
                            .epoch = engine->is_active ? engine->epoch : 0,
                            .ledger = ledger_of_newborn(from_ns),
                            .turn.found_ns = now_ns,
                            .was_on_cpu = true};
    account_restart(&watch->account, (struct reading){.time_ns = from_ns});
    return watch;
}

void watch_renew(struct engine *engine, struct watch *watch, uint64_t now_ns)
{
    waits_end(engine, watch);
    account_settle(engine, watch, now_ns, true);
    struct sched_times times = {0};
    watch_read_times(engine, watch, &times);
    if (times.cpu_ns > (uint64_t)CPU_TIME_LAG_NS)
        watch_refresh(engine, watch);
    ledger_restart(&watch->ledger, times, engine->resumed_ns, now_ns, engine_period_ns(engine));
    account_restart(
        &watch->account,
        (struct reading){.time_ns = now_ns, .system_ns = watch->thread->system_ns, .times = times});
    watch->gauge.cpu_ns = times.cpu_ns;
    watch->epoch = engine->epoch;
    watch->was_on_cpu = true;
    if (watch->turn.is_blocked)
        watch->turn.is_seen = false;
    watch->turn.is_blocked = false;
}

void watch_adopt(struct engine *engine, struct watch *watch)
{
    uint64_t now_ns = engine_now_ns(engine);
    watch->epoch = 0;
    watch_renew(engine, watch, now_ns);
    ledger_restart(&watch->ledger, watch->ledger.times, now_ns, now_ns, engine_period_ns(engine));
}

struct process_ledger *process_ledger_of(struct process *process)
{
    static const struct attachment_type type = {.size = sizeof(struct process_ledger)};
    return attachment_get(&process->attachments, &type);
}

void watch_count_as_seen(struct watch *watch, uint64_t cpu_ns)
{
    if (cpu_ns <= watch->seen_cpu_ns)
        return;
    process_ledger_of(watch->thread->process)->seen_ns += cpu_ns - watch->seen_cpu_ns;
    watch->seen_cpu_ns = cpu_ns;
}

bool watch_read_times(struct engine *engine, struct watch *watch, struct sched_times *times)
{
    struct host *host = engine->config.host;
    uint64_t earlier_cpu_ns = watch->ledger.times.cpu_ns;
    if (!host->read_times(host, watch->thread, times)) {
        watch->turn.is_unreadable = true;
        return false;
    }
    if (times->cpu_ns >= engine_period_ns(engine))
        watch_count_as_seen(watch, times->cpu_ns);
    /* An exec can give this id to a thread that has counts of its own, lower or higher. */
    bool is_older =
        !account_has_reading(&watch->account) &&
        times->cpu_ns > engine_now_ns(engine) - watch->account.settled.time_ns + FOUND_LATE_NS;
    if (times->cpu_ns < earlier_cpu_ns || is_older)
        watch->epoch = 0;
    else
        watch->account.latest = (struct reading){.time_ns = engine_now_ns(engine), .times = *times};
    return true;
}

enum thread_state watch_read_state(struct engine *engine, struct watch *watch,
                                   struct blocked_call *call)
{
    enum thread_state state =
        engine->config.host->read_state(engine->config.host, watch->thread, call);
    watch->turn.is_unreadable = state == THREAD_UNREADABLE;
    return state;
}

void watch_refresh(struct engine *engine, struct watch *watch)
{
    struct host *host = engine->config.host;
    host->refresh(host, watch->thread, !engine->config.lineup.first->reports_tasks,
                  REFRESH_INTERVAL_NS);
}

/* A process has this once it has reached its entry point. */
static const struct attachment_type has_loaded_type = {0};

uint32_t engine_keep_kernel_stack(struct engine *engine, const struct raw_sample *raw)
{
    const struct engine_output *output = &engine->config.output;
    if (!raw->kernel.count && !raw->kernel.text)
        return 0;
    return output->keep_kernel_stack(output->context, raw->thread, &raw->kernel);
}

bool watch_is_loading(const struct engine *engine, const struct watch *watch)
{
    return engine->config.skips_loading && thread_is_main_of_root(watch->thread) &&
           !attachment_find(&watch->thread->process->attachments, &has_loaded_type);
}

struct unwound watch_unwind(struct engine *engine, struct watch *watch,
                            const struct raw_sample *raw)
{
    struct unwound stack = engine->config.output.unwind(engine->config.output.context, raw);
    if (stack.is_past_loader && watch_is_loading(engine, watch))
        attachment_get(&watch->thread->process->attachments, &has_loaded_type);
    return stack;
}
