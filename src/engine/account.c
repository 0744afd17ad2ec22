#include "engine/policy.h"
#include "engine/waits.h"

/* The kernel's split of less CPU time than this is mostly rounding. */
#define LEAST_AUDITED_NS (100 * MILLISECOND)
#define LONGEST_POLL_GAP_NS (2 * LONGEST_SLEEP_NS)

enum {
    /* A CPU's tick that hits a thread with less CPU time than this stands for others like it too.
     */
    YOUNG_PERIODS = 16
};

void account_restart(struct account *account, struct reading reading)
{
    account->settled = reading;
    account->latest = reading;
    account->balance = (struct balance){.system_ns = SYSTEM_TIME_LAG_NS};
}

bool account_has_reading(const struct account *account)
{
    return account->latest.times.slices;
}

void account_backdate(struct account *account, uint64_t born_ns)
{
    account->settled.time_ns = min_u64(account->settled.time_ns, born_ns);
    if (!account_has_reading(account))
        account->latest.time_ns = account->settled.time_ns;
}

void account_add(struct engine *engine, struct watch *watch, struct entry entry)
{
    const struct engine_output *output = &engine->config.output;
    entry.sample.thread = watch->thread;
    if (entry.sample.stack)
        entry.sample.thread_id = output->identify(output->context, watch->thread);
    vec_push(&watch->account.held, entry);
}

bool account_has_run_since(const struct account *account, uint64_t time_ns)
{
    vec_each(entry, &account->held)
        if (entry->sample.state == SPR_RUNNING && entry->sample.time_ns > time_ns)
            return true;
    return false;
}

static bool is_in_wait(const struct watch *watch)
{
    return watch->turn.is_blocked && watch->wait.stack;
}

bool account_is_active(const struct watch *watch)
{
    const struct account *account = &watch->account;
    return account->held.count || !is_in_wait(watch) ||
           sched_times_show_a_run(&account->settled.times, &watch->ledger.times);
}

/* The counts of a thread that has ended are gone, so its samples must speak for its last moments.
 */
static struct reading last_reading(const struct watch *watch)
{
    struct reading reading = watch->account.latest;
    uint64_t read_ns = reading.time_ns;
    uint64_t sampled_ns = 0;
    vec_each(entry, &watch->account.held) {
        const struct sample *sample = &entry->sample;
        if (sample->time_ns <= read_ns)
            continue;
        reading.time_ns = max_u64(reading.time_ns, sample->time_ns);
        sampled_ns += sample->weight_ns;
        if (sample->state == SPR_RUNNING && entry->origin != FROM_DRAW)
            reading.times.cpu_ns += sample->weight_ns;
    }
    /* Polls come often to a thread that is not blocked, and so soon find its end. Unless sprof was
     * itself kept from running: then a gap may be a sleep, a stay in the queue or lost samples. */
    if (watch->thread->ended_ns >= read_ns + LONGEST_POLL_GAP_NS)
        reading.time_ns = min_u64(reading.time_ns, read_ns + sampled_ns);
    else if (watch->turn.is_seen && !watch->turn.is_blocked)
        reading.time_ns = max_u64(reading.time_ns, watch->thread->ended_ns);
    return reading;
}

static struct reading take_reading(struct engine *engine, struct watch *watch, uint64_t until_ns)
{
    struct reading reading = {.time_ns = until_ns};
    if (is_in_wait(watch)) {
        reading.time_ns = watch->ledger.waiting_from_ns;
        reading.times = watch->ledger.times;
    } else if (watch->thread->ended_ns || !watch_read_times(engine, watch, &reading.times) ||
               watch->epoch != engine->epoch) {
        reading = last_reading(watch);
    } else if (engine_now_ns(engine) > until_ns + engine_period_ns(engine)) {
        /* It may have run on since then, and those samples are for another batch or none. */
        reading.times.cpu_ns =
            max_u64(saturating_sub(reading.times.cpu_ns, engine_now_ns(engine) - until_ns),
                    watch->account.settled.times.cpu_ns);
    }
    if (!watch->thread->ended_ns && reading.times.cpu_ns != watch->account.settled.times.cpu_ns)
        watch_refresh(engine, watch);
    reading.time_ns = max_u64(reading.time_ns, watch->account.settled.time_ns);
    reading.system_ns = watch->thread->system_ns;
    return reading;
}

static struct counted_time count_between(struct reading before, struct reading after)
{
    return (struct counted_time){
        .elapsed_ns = (int64_t)(after.time_ns - before.time_ns),
        .cpu_ns = (int64_t)saturating_sub(after.times.cpu_ns, before.times.cpu_ns),
        .system_ns = (int64_t)saturating_sub(after.system_ns, before.system_ns),
        .queued_ns = (int64_t)saturating_sub(after.times.queued_ns, before.times.queued_ns)};
}

/* Where they cannot be read, each wait that was seen counts as one sleep, and each other time slice
 * as ended by a preemption. */
static struct switch_counts count_switches(struct engine *engine, struct watch *watch,
                                           uint64_t slices)
{
    struct host *host = engine->config.host;
    struct account *account = &watch->account;
    struct switch_counts before = account->switches;
    struct switch_counts counts = {0};
    bool is_read = slices > 1 && !watch->thread->ended_ns &&
                   host->read_switches(host, watch->thread, &account->switches);
    if (is_read && account->knows_switches) {
        counts.sleeps = saturating_sub(account->switches.sleeps, before.sleeps + account->stops);
        counts.preemptions = saturating_sub(account->switches.preemptions, before.preemptions);
    } else {
        vec_each(entry, &account->held)
            counts.sleeps += entry->sample.state == SPR_WAITING;
        counts.preemptions = saturating_sub(slices, counts.sleeps + account->stops);
    }
    /* A thread that a poll could not read, or found blocked, has been asleep. */
    if (!counts.sleeps &&
        (watch->turn.is_blocked || (watch->turn.is_unreadable && !watch->thread->ended_ns)))
        counts.sleeps = 1;
    account->knows_switches = is_read;
    account->stops = 0;
    return counts;
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(((const struct entry *)left)->sample.time_ns,
                   ((const struct entry *)right)->sample.time_ns);
}

static void weigh(struct engine *engine, struct watch *watch, uint64_t until_ns, bool is_last)
{
    struct account *account = &watch->account;
    const struct lineup *lineup = &engine->config.lineup;
    struct reading reading = take_reading(engine, watch, until_ns);
    uint64_t young_ns = YOUNG_PERIODS * engine_period_ns(engine);
    bool is_blind = policy_sampler(lineup, watch->thread)->is_blind_to_kernel;
    struct batch batch = {
        .entries = account->held,
        .thread = watch->thread,
        .start_ns = account->settled.time_ns,
        .end_ns = reading.time_ns,
        .period_ns = engine_period_ns(engine),
        .counted = count_between(account->settled, reading),
        .balance = &account->balance,
        .has_exact_counts = is_in_wait(watch),
        .outruns_counts = account_has_run_since(account, reading.time_ns),
        .is_last = is_last,
        .tick_noise_ns = engine_tick_noise_ns(engine, min_u64(reading.times.cpu_ns, young_ns)),
        .has_loose_ticks = lineup->first->ticks_by_cpu && reading.times.cpu_ns > young_ns,
        .ticks_miss_kernel = is_blind,
        .has_lost_ticks = account->lost != engine->counts.lost,
        .expects_draws = watch->visit.is_wanted || (is_blind && lineup->second)};
    batch.counted.switches = count_switches(
        engine, watch, saturating_sub(reading.times.slices, account->settled.times.slices));
    if (batch.entries.count)
        batch.end_ns = max_u64(batch.end_ns, vec_last(&batch.entries)->sample.time_ns);
    int64_t carried_ns = max_i64(account->balance.cpu_ns, 0);
    batch_weigh_running(&batch);
    batch_weigh_off_cpu(&batch);
    vec_sort(&batch.entries, compare_times);
    if (batch_has_draws(&batch))
        batch_spread(&batch);
    /* What is carried is this thread's to show, and not its process's. */
    if (is_last)
        account->balance.cpu_ns = min_i64(account->balance.cpu_ns, 0);
    watch->thread->process->own_unsampled.ns -= max_i64(account->balance.cpu_ns, 0) - carried_ns;
    engine->load.cpu_ns += (uint64_t)batch.counted.cpu_ns;
    engine->load.switches += batch.counted.switches.sleeps + batch.counted.switches.preemptions;
    /* The last system time of a thread that has ended was never read. */
    if (reading.times.cpu_ns > LEAST_AUDITED_NS && !watch->thread->ended_ns)
        audit_add(&engine->audit, &batch);
    account->held = batch.entries;
    account->settled = reading;
    account->latest = reading;
    account->lost = engine->counts.lost;
}

static void hand_over(struct engine *engine, struct watch *watch, struct entry *entry)
{
    const struct engine_output *output = &engine->config.output;
    struct sample *sample = &entry->sample;
    sample->weight_ns += entry->others_ns;
    if (sample->stack == STACK_NOT_SAMPLED)
        sample->stack = output->mark_stack(output->context, watch->thread->is_kernel_only
                                                                ? SPR_FRAME_KERNEL
                                                                : SPR_FRAME_NOT_SAMPLED);
    if (sample->stack && !sample->thread_id)
        sample->thread_id = output->identify(output->context, watch->thread);
    if (sample->stack && sample->weight_ns)
        output->take_sample(output->context, sample);
    wakes_add_sample(watch, sample);
    if (sample->state != SPR_RUNNING || engine->config.lineup.counter)
        return;
    watch->thread->process->own_unsampled.ns -= (int64_t)sample->weight_ns;
    engine->counts.loading_cpu_ns += sample->stack ? 0 : sample->weight_ns;
}

/* Samples that are drawn by lot, or are from before the counts were read, stand as they are. */
static bool can_be_weighed(const struct engine *engine, const struct watch *watch)
{
    return engine->is_active && watch->epoch == engine->epoch && !chooser_draws(&engine->chooser) &&
           chooser_includes(&engine->chooser, watch->thread) &&
           engine_keeps_time_of(engine, watch->thread);
}

void account_settle(struct engine *engine, struct watch *watch, uint64_t until_ns, bool is_last)
{
    struct account *account = &watch->account;
    waits_flush(engine, watch);
    vec_sort(&account->held, compare_times);
    bool awaits_first_poll = !watch->turn.is_seen && !account->held.count && !is_last;
    if (can_be_weighed(engine, watch) && !awaits_first_poll)
        weigh(engine, watch, until_ns, is_last);
    vec_each(entry, &account->held)
        hand_over(engine, watch, entry);
    account->held.count = 0;
    wakes_flush(engine, watch, is_last);
}
