/* Weighs a batch's running samples. */
#include "base/clock.h"
#include "base/numbers.h"
#include "engine/batch.h"

/* The kernel's split of CPU time is itself sampled, so a surplus is kept for later batches. */
#define MOST_SYSTEM_SURPLUS_NS ((int64_t)(100 * MILLISECOND))
#define MOST_SWITCH_NS ((int64_t)(5 * MICROSECOND))

enum {
    MOST_CLAIM_GROWTH = 2,   /* past this, samples would stand for code that they never saw */
    MOST_USER_SHRINKAGE = 8, /* code that was seen never vanishes */
    SLACK_PERIODS = 2,       /* a timer leaves part of a period on each CPU */
    SURPLUS_PERCENT = 2, /* below this, ticks keep their one weight, and the file its small size */
    PERIODS_TO_AWAIT_DRAW = 256,
};

static bool is_running(const struct entry *entry)
{
    return entry->sample.state == SPR_RUNNING;
}

static bool is_tick(const struct entry *entry)
{
    return is_running(entry) && entry->origin == FROM_TICK;
}

static bool is_claim(const struct entry *entry)
{
    return is_running(entry) && entry->origin == FROM_CLAIM;
}

static bool is_draw(const struct entry *entry)
{
    return is_running(entry) && entry->origin == FROM_DRAW;
}

static bool is_user_draw(const struct entry *entry)
{
    return is_draw(entry) && !entry_is_in_kernel(entry);
}

static bool is_user_stop(const struct entry *entry)
{
    return is_running(entry) && !is_tick(entry) && !entry_is_in_kernel(entry);
}

static bool is_presumed_call(const struct entry *entry)
{
    return is_running(entry) && entry->is_presumed && entry->sample.mode == IN_CALL;
}

static bool is_call_after_miss(const struct entry *entry)
{
    return is_presumed_call(entry) && entry->follows_miss;
}

/* One that was presumed for what may be another thread's call hides no code of its own thread. */
static bool is_leaning_call(const struct entry *entry)
{
    if (entry->is_presumed && entry->sample.mode == IN_KERNEL)
        return is_running(entry);
    return is_running(entry) && entry->leans && entry->sample.mode == IN_CALL;
}

static bool is_doubted_claim(const struct entry *entry)
{
    return is_claim(entry) && entry->is_doubted;
}

static bool is_user_claim(const struct entry *entry)
{
    return is_claim(entry) && !entry_is_in_kernel(entry);
}

/* Makes some samples add up to `sum_ns`, in the proportions that they have. */
static void scale_to(struct batch *batch, entry_test *is_scaled, int64_t sum_ns)
{
    int64_t old_sum_ns = batch_sum_ns(batch, is_scaled);
    if (!old_sum_ns)
        return;
    double factor = (double)max_i64(sum_ns, 0) / (double)old_sum_ns;
    vec_each(entry, &batch->entries)
        if (is_scaled(entry))
            entry->sample.weight_ns = (uint64_t)((double)entry->sample.weight_ns * factor);
}

/* Moves time, if it is above zero, from some samples to others. */
static void move_time(struct batch *batch, entry_test *gives, entry_test *takes, int64_t moved_ns)
{
    if (moved_ns <= 0)
        return;
    scale_to(batch, takes, batch_sum_ns(batch, takes) + moved_ns);
    scale_to(batch, gives, batch_sum_ns(batch, gives) - moved_ns);
}

static void fill_cpu_time(struct batch *batch)
{
    int64_t tick_ns = batch_sum_ns(batch, is_tick);
    int64_t claim_ns = batch_sum_ns(batch, is_claim);
    int64_t rest_ns = batch->balance->cpu_ns - tick_ns;
    /* Stops are needed for user code only until the thread has lived for a period. */
    if (tick_ns && batch->ticks_miss_kernel)
        scale_to(batch, is_user_draw, 0);
    if (batch->ticks_miss_kernel && batch->has_lost_ticks)
        rest_ns = min_i64(rest_ns, batch->balance->system_ns);
    if (batch_sum_ns(batch, is_draw))
        scale_to(batch, is_draw, rest_ns - claim_ns);
    else
        scale_to(batch, is_claim, min_i64(rest_ns, MOST_CLAIM_GROWTH * claim_ns));
}

/* The CPU time that no sample stands for; negative if they stand for more. */
static int64_t cpu_time_left_ns(const struct batch *batch)
{
    return batch->balance->cpu_ns - batch_sum_ns(batch, is_running);
}

static void fit_ticks(struct batch *batch, int64_t missed_ns)
{
    int64_t tick_ns = batch_sum_ns(batch, is_tick);
    scale_to(
        batch, is_tick,
        clamp_i64(tick_ns + missed_ns, tick_ns / MOST_CLAIM_GROWTH, tick_ns * MOST_CLAIM_GROWTH));
}

/* A CPU's ticks find a thread too often or too seldom by chance. And one that sleeps briefly is
 * often woken by the tick's own interrupt, and so runs just after it. */
static void correct_loose_ticks(struct batch *batch)
{
    int64_t missed_ns = cpu_time_left_ns(batch);
    bool are_too_few = missed_ns > CPU_TIME_LAG_NS && !batch->has_lost_ticks;
    bool are_too_many = missed_ns < -CPU_TIME_LAG_NS && !batch->outruns_counts;
    if (are_too_few || are_too_many)
        fit_ticks(batch, missed_ns);
}

/* A thread's own timer also counts time that the scheduler does not give it: a hypervisor's, and
 * that of an interrupt which wakes another thread. */
static void take_off_surplus(struct batch *batch)
{
    int64_t surplus_ns = -cpu_time_left_ns(batch) - CPU_TIME_LAG_NS - (int64_t)batch->tick_noise_ns;
    if (surplus_ns * 100 > batch->counted.cpu_ns * SURPLUS_PERCENT && !batch->outruns_counts)
        fit_ticks(batch, -surplus_ns);
}

/* The kernel stops a thread's timer and starts it again at each switch, which takes time that the
 * program would not have spent. So that is shared out evenly, and changes no share. */
static void share_out_switches(struct batch *batch)
{
    int64_t missed_ns = cpu_time_left_ns(batch);
    struct switch_counts switches = batch->counted.switches;
    missed_ns =
        min_i64(missed_ns, (int64_t)(switches.sleeps + switches.preemptions) * MOST_SWITCH_NS);
    if (missed_ns > (int64_t)(batch->period_ns * SLACK_PERIODS + batch->tick_noise_ns))
        scale_to(batch, is_tick, batch_sum_ns(batch, is_tick) + missed_ns);
}

/* The system time that no sample stands for; negative if they stand for more. */
static int64_t system_time_left_ns(const struct batch *batch)
{
    return batch->balance->system_ns - batch_sum_ns(batch, entry_is_in_kernel);
}

/* Takes time from some samples, as far as the kernel's samples exceed the system time. Gives how
 * much. */
static int64_t hold_to_system_time(struct batch *batch, entry_test *is_suspect)
{
    int64_t suspect_ns = batch_sum_ns(batch, is_suspect);
    int64_t excess_ns = clamp_i64(-system_time_left_ns(batch), 0, suspect_ns);
    if (excess_ns)
        scale_to(batch, is_suspect, suspect_ns - excess_ns);
    return excess_ns;
}

/* What a presumed sample had too much was spent in code that no stop was allowed to see. What one
 * that leans, or follows a miss, had too much was spent in the user code which others of the batch
 * did see. */
static void correct_calls(struct batch *batch)
{
    int64_t excess_ns = hold_to_system_time(batch, is_call_after_miss);
    int64_t unseen_ns = hold_to_system_time(batch, is_presumed_call);
    excess_ns += hold_to_system_time(batch, is_leaning_call);
    int64_t user_ns = batch_sum_ns(batch, is_user_stop);
    batch->moved_ns = (uint64_t)excess_ns;
    if (user_ns && excess_ns)
        scale_to(batch, is_user_stop, user_ns + excess_ns);
    else
        unseen_ns += excess_ns;
    if (unseen_ns)
        batch_add_unsampled(batch, SPR_RUNNING, unseen_ns);
}

/* System time that is left shows that the thread was in those calls after all. */
static void restore_doubted_calls(struct batch *batch)
{
    int64_t doubted_ns = batch_sum_ns(batch, is_doubted_claim);
    int64_t user_ns = batch_sum_ns(batch, is_user_claim);
    int64_t left_ns = system_time_left_ns(batch) - SYSTEM_TIME_LAG_NS / 2;
    int64_t most_ns = min_i64(doubted_ns * (DOUBT - 1), user_ns / 2);
    move_time(batch, is_user_claim, is_doubted_claim, min_i64(left_ns, most_ns));
}

/* A call that the kernel seldom preempts lets sprof in late, and so gets too few samples. System
 * time that is left, beyond what its lag can explain, shows how many. */
static void restore_presumed_calls(struct batch *batch)
{
    int64_t presumed_ns = batch_sum_ns(batch, is_presumed_call);
    int64_t user_ns = batch_sum_ns(batch, is_user_stop);
    int64_t left_ns = system_time_left_ns(batch) - 2 * SYSTEM_TIME_LAG_NS;
    int64_t most_ns =
        min_i64(presumed_ns * (MOST_CLAIM_GROWTH - 1), user_ns - user_ns / MOST_USER_SHRINKAGE);
    move_time(batch, is_user_stop, is_presumed_call, min_i64(left_ns, most_ns));
}

/* How much of the CPU time may be left to later batches. */
static int64_t most_carried_ns(const struct batch *batch)
{
    bool awaits_draw = batch->expects_draws && !batch->is_last && !batch->has_lost_ticks;
    uint64_t periods = awaits_draw ? PERIODS_TO_AWAIT_DRAW : SLACK_PERIODS;
    return (int64_t)(periods * batch->period_ns + batch->tick_noise_ns);
}

/* As much of it is the kernel's as there is system time left, beyond what its lag can explain. */
static void show_unsampled(struct batch *batch, int64_t unsampled_ns)
{
    int64_t left_ns = system_time_left_ns(batch) - SYSTEM_TIME_LAG_NS;
    bool is_left_by_ticks = batch->ticks_miss_kernel && !batch->has_lost_ticks;
    bool is_all_kernel = is_left_by_ticks || batch->thread->is_kernel_only;
    int64_t kernel_ns = is_all_kernel ? unsampled_ns : clamp_i64(left_ns, 0, unsampled_ns);
    if (kernel_ns)
        batch_add_unsampled(batch, SPR_RUNNING, kernel_ns)->mode = IN_KERNEL;
    if (kernel_ns < unsampled_ns)
        batch_add_unsampled(batch, SPR_RUNNING, unsampled_ns - kernel_ns);
}

void batch_weigh_running(struct batch *batch)
{
    struct balance *balance = batch->balance;
    balance->cpu_ns += batch->counted.cpu_ns;
    balance->system_ns += batch->counted.system_ns;
    fill_cpu_time(batch);
    if (batch->has_loose_ticks)
        correct_loose_ticks(batch);
    else if (cpu_time_left_ns(batch) < 0)
        take_off_surplus(batch);
    else if (!batch->ticks_miss_kernel)
        share_out_switches(batch);
    if (!batch->ticks_miss_kernel) {
        correct_calls(batch);
        restore_doubted_calls(batch);
        restore_presumed_calls(batch);
    }
    int64_t unsampled_ns = cpu_time_left_ns(batch);
    if (unsampled_ns > most_carried_ns(batch))
        show_unsampled(batch, unsampled_ns);
    balance->cpu_ns -= batch_sum_ns(batch, is_running);
    /* A surplus that was not taken off is never made up for. */
    if (!batch->outruns_counts)
        balance->cpu_ns =
            max_i64(balance->cpu_ns, -CPU_TIME_LAG_NS - (int64_t)batch->tick_noise_ns);
    balance->system_ns =
        clamp_i64(system_time_left_ns(batch), -SYSTEM_TIME_LAG_NS, MOST_SYSTEM_SURPLUS_NS);
}
