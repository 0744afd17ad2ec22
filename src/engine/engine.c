/* Keeps the engine's time: its ticks, pauses and files. */
#include "engine/policy.h"
#include "engine/sink.h"
#include "engine/waits.h"

#define PAUSED_INTERVAL_NS (10 * MILLISECOND)

struct engine *engine_create(const struct engine_config *config)
{
    struct engine *engine = ecalloc(1, sizeof *engine);
    engine->config = *config;
    engine->chooser =
        (struct chooser){.choice = config->choice, .tasks = config->tasks, .random = ~config->seed};
    engine->paused_ns = engine_now_ns(engine);
    rounds_init(&engine->rounds, config->seed, engine->paused_ns, engine_period_ns(engine));
    visits_init(&engine->visits);
    vec_push(&engine->samplers, config->lineup.first);
    if (config->lineup.second)
        vec_push(&engine->samplers, config->lineup.second);
    vec_push(&engine->samplers, config->lineup.waits);
    vec_each(sampler, &engine->samplers)
        (*sampler)->sink = engine_sink(engine);
    return engine;
}

void engine_destroy(struct engine *engine)
{
    if (!engine)
        return;
    rounds_deinit(&engine->rounds);
    visits_deinit(&engine->visits);
    vec_deinit(&engine->samplers);
    free(engine);
}

/* The chooser's misses have been added to the counts, or belong to a file that has ended. */
static void restart_count_of_misses(struct engine *engine)
{
    engine->active_ns = 0;
    engine->chooser.kept_ticks = 0;
    engine->chooser.missed_draws = 0;
}

void engine_start_file(struct engine *engine)
{
    const struct engine_output *output = &engine->config.output;
    vec_each(thread, &engine->config.tasks->threads) {
        struct watch *watch = watch_find(*thread);
        if (!watch)
            continue;
        if (watch->wait.stack)
            watch->wait.stack =
                output->carry_stack_over(output->context, *thread, watch->wait.stack);
        if (watch->wait.stack && watch->wait.kernel_stack)
            watch->wait.kernel_stack = output->carry_kernel_stack_over(output->context, *thread);
    }
    engine->counts = (struct engine_counts){0};
    engine->audit = (struct audit){0};
    restart_count_of_misses(engine);
}

void engine_collect(struct engine *engine)
{
    uint64_t now_ns = engine_now_ns(engine);
    vec_each(sampler, &engine->samplers)
        if ((*sampler)->ops->collect)
            (*sampler)->ops->collect(*sampler, now_ns);
}

static void forget_thread(void *context, struct thread *thread)
{
    struct engine *engine = context;
    struct watch *watch = watch_find(thread);
    if (!watch)
        return;
    account_settle(engine, watch, thread->ended_ns, true);
    rounds_remove(&engine->rounds, watch);
    visits_remove(&engine->visits, watch);
}

uint64_t engine_tick(struct engine *engine)
{
    const struct sampler *first = engine->config.lineup.first;
    visits_run(engine);
    engine_collect(engine);
    if (!engine->is_active || engine_now_ns(engine) >= engine->rounds.due_ns) {
        if (!first->reports_tasks)
            engine->config.host->find_tasks(engine->config.host);
        rounds_run(engine, engine_now_ns(engine));
    }
    uint64_t now_ns = engine_now_ns(engine);
    bool at_full_rate = rounds_are_at_full_rate(&engine->rounds, now_ns);
    uint64_t sleep_ns = engine->is_active ? LONGEST_SLEEP_NS : PAUSED_INTERVAL_NS;
    vec_each(sampler, &engine->samplers)
        if ((*sampler)->ops->prepare_to_sleep)
            sleep_ns = min_u64(sleep_ns, (*sampler)->ops->prepare_to_sleep(*sampler, at_full_rate));
    /* A poll can see that a thread has ended while its last records are still unread. */
    tasks_sweep(engine->config.tasks, first->reported_until_ns, forget_thread, engine);
    /* Waking for a round too would cost the thread on this CPU as much again. */
    uint64_t due_ns = visits_plan(engine);
    if (due_ns == NEVER && engine->is_active)
        due_ns = rounds_wake_ns(engine, now_ns);
    return min_u64(now_ns + sleep_ns, due_ns);
}

int engine_ready_fd(const struct engine *engine)
{
    const int *fd = engine->config.lineup.first->ready_fd;
    return fd ? *fd : -1;
}

int engine_wanted_cpu(const struct engine *engine)
{
    return engine->visits.cpu;
}

/* Those since the last call. */
static uint64_t count_new_events(struct engine *engine)
{
    struct sampler *first = engine->config.lineup.first;
    uint64_t earlier = engine->events_at_resume;
    engine->events_at_resume = first->ops->count_events ? first->ops->count_events(first) : 0;
    return saturating_sub(engine->events_at_resume, earlier);
}

void engine_resume(struct engine *engine, uint64_t time_ns)
{
    if (engine->is_active)
        return;
    vec_each(sampler, &engine->samplers)
        if ((*sampler)->ops->set_active)
            time_ns = (*sampler)->ops->set_active(*sampler, true, time_ns);
    /* These are no newborns: their counts hold time from before. */
    vec_each(thread, &engine->config.tasks->threads) {
        watch_of(engine, *thread);
        chooser_consider(&engine->chooser, *thread);
    }
    count_new_events(engine);
    engine->epoch++;
    engine->is_active = true;
    engine->resumed_ns = time_ns;
    rounds_resume(&engine->rounds, engine->paused_ns, engine_now_ns(engine),
                  engine_period_ns(engine));
}

void engine_cut(struct engine *engine, uint64_t time_ns)
{
    if (!engine->is_active)
        return;
    time_ns = max_u64(time_ns, engine->resumed_ns);
    vec_each(sampler, &engine->samplers)
        if (sampler_has_timer(*sampler))
            (*sampler)->ops->collect(*sampler, time_ns);
    vec_each(thread, &engine->config.tasks->threads) {
        struct watch *watch = watch_of(engine, *thread);
        if (!(*thread)->ended_ns)
            waits_extend(watch, time_ns);
        account_settle(engine, watch, time_ns, true);
    }
    engine->counts.counted_events += count_new_events(engine);
    engine->active_ns += time_ns - engine->resumed_ns;
    engine->resumed_ns = time_ns;
}

void engine_pause(struct engine *engine, uint64_t time_ns)
{
    if (!engine->is_active)
        return;
    engine_cut(engine, time_ns);
    vec_each(thread, &engine->config.tasks->threads)
        waits_end(engine, watch_of(engine, *thread));
    engine->is_active = false;
    engine->paused_ns = engine->resumed_ns;
    vec_each(sampler, &engine->samplers)
        if ((*sampler)->ops->set_active)
            (*sampler)->ops->set_active(*sampler, false, engine->paused_ns);
}

void engine_choose(struct engine *engine, struct thread_choice choice, uint64_t time_ns)
{
    bool was_active = engine->is_active;
    engine_pause(engine, time_ns);
    engine->counts = engine_counts(engine);
    restart_count_of_misses(engine);
    engine->chooser.choice = choice;
    engine->chooser.chosen_tid = 0;
    if (was_active)
        engine_resume(engine, time_ns);
}

static void retire_timer(struct engine *engine)
{
    struct lineup *lineup = &engine->config.lineup;
    struct sampler *timer = lineup->first;
    vec_swap_remove(&engine->samplers, 0);
    lineup->first = lineup->second;
    engine->has_retired_timer = true;
    /* Each thread's accounts start afresh at its next poll. Closing the events of many threads
     * takes long, so those of a running one start now. */
    engine->epoch++;
    vec_each(watch, &engine->rounds.active)
        if (!(*watch)->turn.is_blocked && !(*watch)->thread->ended_ns)
            watch_renew(engine, *watch, engine_now_ns(engine));
    timer->ops->retire(timer);
    engine->rounds.due_ns = engine_now_ns(engine);
}

/* The successor starts first, so that no thread is born unseen in between. */
void engine_replace_timer(struct engine *engine, struct sampler *successor)
{
    struct lineup *lineup = &engine->config.lineup;
    bool was_active = engine->is_active;
    successor->sink = engine_sink(engine);
    engine_collect(engine);
    uint64_t time_ns = successor->ops->set_active(successor, true, engine_now_ns(engine));
    engine_pause(engine, time_ns);
    lineup->first->ops->let_go(lineup->first, true);
    lineup->first = successor;
    engine->samplers.items[0] = successor;
    vec_each(thread, &engine->config.tasks->threads)
        policy_see_new_first(*thread, time_ns);
    if (was_active)
        engine_resume(engine, time_ns);
    else
        successor->ops->set_active(successor, false, time_ns);
}

void engine_adopt(struct engine *engine, struct process *process)
{
    struct sampler *first = engine->config.lineup.first;
    if (first->ops->adopt)
        first->ops->adopt(first, process);
    /* These are no newborns: their counts hold time from before. */
    vec_each(thread, &engine->config.tasks->threads)
        if ((*thread)->process == process && engine->is_active)
            watch_adopt(engine, watch_of(engine, *thread));
}

void engine_disown(struct engine *engine, struct process *process)
{
    struct sampler *first = engine->config.lineup.first;
    if (first->ops->disown)
        first->ops->disown(first, process);
    tasks_disown(engine->config.tasks, process, engine_now_ns(engine));
}

bool engine_has_timer(const struct engine *engine)
{
    return sampler_has_timer(engine->config.lineup.first);
}

void engine_flush(struct engine *engine, bool with_idle_threads)
{
    engine_collect(engine);
    vec_each(thread, &engine->config.tasks->threads) {
        struct watch *watch = watch_of(engine, *thread);
        if (with_idle_threads || account_is_active(watch))
            account_settle(engine, watch, engine_now_ns(engine), false);
    }
    if (engine->is_active && policy_retires_first(&engine->config.lineup, engine->load))
        retire_timer(engine);
    engine->load = (struct switch_load){0};
}

void engine_release_threads(struct engine *engine)
{
    vec_each(sampler, &engine->samplers)
        if ((*sampler)->ops->let_go)
            (*sampler)->ops->let_go(*sampler, false);
}

void engine_finish(struct engine *engine)
{
    vec_each(sampler, &engine->samplers)
        if ((*sampler)->ops->let_go)
            (*sampler)->ops->let_go(*sampler, true);
}

cpu_set_t engine_take_busy_cpus(struct engine *engine)
{
    cpu_set_t busy = engine->busy_cpus;
    CPU_ZERO(&engine->busy_cpus);
    return busy;
}
