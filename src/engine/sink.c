#include "engine/sink.h"

#include "engine/running.h"
#include "engine/waits.h"

#define BRIEF_LIFE_NS (2 * MILLISECOND)

static void take_sample(void *context, const struct sampler *from, const struct raw_sample *raw)
{
    struct engine *engine = context;
    if (raw->state == THREAD_BLOCKED)
        waits_take(engine, watch_of(engine, raw->thread), raw);
    else
        running_take(engine, from, raw);
}

static void take_start(struct engine *engine, struct thread *thread, uint64_t time_ns)
{
    const struct lineup *lineup = &engine->config.lineup;
    struct account *account = &watch_of(engine, thread)->account;
    /* The record of its start may have waited in a ring. */
    if (time_ns > engine->resumed_ns)
        account_backdate(account, time_ns);
    watch_of(engine, thread)->turn.born_ns = time_ns;
    policy_see_start(lineup, thread, time_ns);
    if (thread_is_main(thread) || !policy_gives_timer(lineup, thread))
        rounds_keep_full_rate(&engine->rounds, engine_now_ns(engine));
}

/* A thread that has not had a tick since it was seen to wait has waited until about its end. */
static void take_exit(struct engine *engine, struct thread *thread, uint64_t time_ns)
{
    struct watch *watch = watch_of(engine, thread);
    policy_see_exit(&engine->config.lineup, thread, time_ns);
    /* Other timers leave brief threads to polls. */
    if (engine->config.lineup.first->ticks_by_cpu && time_ns < watch->turn.born_ns + BRIEF_LIFE_NS)
        rounds_see_brief_life(&engine->rounds, engine_now_ns(engine));
    if (engine->is_active && time_ns > watch->wait.time_ns &&
        !account_has_run_since(&watch->account, watch->wait.time_ns))
        waits_extend(watch, time_ns);
}

static void take_loss(struct engine *engine, uint64_t count)
{
    if (!engine->is_active)
        return;
    engine->counts.lost += count;
    engine_count_machine_time(engine, count);
}

static void take_event(void *context, const struct sampler_event *event)
{
    struct engine *engine = context;
    switch (event->kind) {
    case THREAD_STARTED:
        take_start(engine, event->thread, event->time_ns);
        break;
    case THREAD_EXITED:
        take_exit(engine, event->thread, event->time_ns);
        break;
    case THREAD_IS_REPLACED:
        waits_flush(engine, watch_of(engine, event->thread));
        break;
    case SAMPLES_LOST:
        take_loss(engine, event->count);
        break;
    }
}

static void take_wake(void *engine, const struct raw_wake *wake)
{
    wakes_take(engine, wake);
}

static void foresee(void *context, const struct raw_sample *samples, size_t count)
{
    const struct engine *engine = context;
    const struct engine_output *output = &engine->config.output;
    if (engine->is_active && engine->chooser.choice.mode == THREADS_ALL)
        output->unwind_ahead(output->context, samples, count);
}

struct sampler_sink engine_sink(struct engine *engine)
{
    return (struct sampler_sink){.take_sample = take_sample,
                                 .take_event = take_event,
                                 .take_wake = take_wake,
                                 .foresee = foresee,
                                 .context = engine};
}
