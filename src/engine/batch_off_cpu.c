/* Weighs the time for which a batch's thread had no CPU. */
#include "base/numbers.h"
#include "engine/batch.h"

/* No scheduler's time slice is this short, so such runs end where the thread wakes another. */
#define SHORT_RUN_NS (200 * MICROSECOND)

enum {
    LEAST_CALL_PERCENT = 5,
    STOP_PERCENT = 3, /* of its CPU time, a thread may be held by stops without a word of it */
};

static bool is_wait(const struct entry *entry)
{
    return entry->sample.state == SPR_WAITING;
}

static bool is_runnable(const struct entry *entry)
{
    return entry->sample.state == SPR_RUNNABLE;
}

static bool is_sampled_run(const struct entry *entry)
{
    return entry->sample.state == SPR_RUNNING && !entry->sample.is_unsampled &&
           entry->sample.weight_ns;
}

static bool is_sampled_call(const struct entry *entry)
{
    return is_sampled_run(entry) && entry->sample.mode == IN_CALL;
}

/* The time between a sample's span and the next one's, and a little where there is none. */
static double room_after(const struct batch *batch, size_t index, size_t count)
{
    const struct sample *sample = &batch->entries.items[index].sample;
    const struct sample *next = index + 1 < count ? &batch->entries.items[index + 1].sample : NULL;
    uint64_t until_ns = next ? saturating_sub(next->time_ns, next->weight_ns) : batch->end_ns;
    return (double)saturating_sub(until_ns, sample->time_ns) + (double)batch->period_ns / 16;
}

/* Shares runnable time out among the gaps that follow some of the first `count` samples, each with
 * that sample's stack. False if there is no such sample. */
static bool put_aside_after(struct batch *batch, size_t count, entry_test *is_place,
                            int64_t runnable_ns)
{
    double room = 0;
    size_t last = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_place(&batch->entries.items[i])) {
            room += room_after(batch, i, count);
            last = i;
        }
    }
    if (room == 0)
        return false;
    double due_ns = 0;
    for (size_t i = 0; i <= last; i++) {
        if (!is_place(&batch->entries.items[i]))
            continue;
        due_ns += (double)runnable_ns * room_after(batch, i, count) / room;
        if (due_ns < (double)batch->period_ns / 2 && i != last)
            continue;
        const struct sample *before = &batch->entries.items[i].sample;
        uint64_t latest_ns =
            i + 1 < count ? batch->entries.items[i + 1].sample.time_ns - 1 : batch->end_ns;
        /* Readers cut off what would begin before the recording. */
        latest_ns = max_u64(latest_ns, min_u64(batch->start_ns + (uint64_t)due_ns, batch->end_ns));
        struct sample sample = {.thread = batch->thread,
                                .time_ns = min_u64(before->time_ns + (uint64_t)due_ns, latest_ns),
                                .weight_ns = (uint64_t)due_ns,
                                .thread_id = before->thread_id,
                                .stack = before->stack,
                                .state = SPR_RUNNABLE,
                                .syscall = -1};
        vec_push(&batch->entries, (struct entry){.sample = sample});
        due_ns = 0;
    }
    return true;
}

/* A thread is put aside where it is preempted, or else queued in the wait that it is woken from.
 * The counts of switches say how often it was each. */
static void add_runnable(struct batch *batch, int64_t runnable_ns)
{
    size_t count = batch->entries.count;
    struct switch_counts switches = batch->counted.switches;
    uint64_t switch_count = max_u64(switches.sleeps + switches.preemptions, 1);
    int64_t woken_ns =
        (int64_t)((double)runnable_ns * (double)switches.sleeps / (double)switch_count);
    if (woken_ns && put_aside_after(batch, count, is_wait, woken_ns))
        runnable_ns -= woken_ns;
    bool has_short_runs = (uint64_t)batch->counted.cpu_ns / switch_count < SHORT_RUN_NS;
    /* One that hardly makes calls is being preempted by threads that wake often. */
    bool makes_calls = batch_sum_ns(batch, is_sampled_call) * 100 >=
                       batch_sum_ns(batch, is_sampled_run) * LEAST_CALL_PERCENT;
    if (!runnable_ns || (has_short_runs && makes_calls &&
                         put_aside_after(batch, count, is_sampled_call, runnable_ns)))
        return;
    if (!put_aside_after(batch, count, is_sampled_run, runnable_ns) &&
        !put_aside_after(batch, count, is_wait, runnable_ns))
        batch_add_unsampled(batch, SPR_RUNNABLE, runnable_ns);
}

/* Polls miss short waits, so those that they did find stand for the others, as far as there is room
 * before each. Gives how much was added. */
static int64_t add_missed_waits(struct batch *batch, int64_t missed_ns)
{
    uint64_t short_ns = 0;
    vec_each(entry, &batch->entries)
        short_ns += is_wait(entry) ? min_u64(entry->sample.weight_ns, batch->period_ns) : 0;
    if (!short_ns) {
        batch_add_unsampled(batch, SPR_WAITING, missed_ns);
        return missed_ns;
    }
    int64_t before_ns = batch_sum_ns(batch, is_wait);
    double factor = (double)missed_ns / (double)short_ns;
    uint64_t free_from_ns = batch->start_ns;
    uint64_t due_ns = 0;
    vec_each(entry, &batch->entries) {
        struct sample *wait = &entry->sample;
        if (!is_wait(entry))
            continue;
        due_ns += (uint64_t)((double)min_u64(wait->weight_ns, batch->period_ns) * factor);
        uint64_t added_ns =
            min_u64(due_ns, saturating_sub(wait->time_ns, free_from_ns + wait->weight_ns));
        wait->weight_ns += added_ns;
        due_ns -= added_ns;
        free_from_ns = wait->time_ns;
    }
    return batch_sum_ns(batch, is_wait) - before_ns;
}

void batch_weigh_off_cpu(struct batch *batch)
{
    struct balance *balance = batch->balance;
    const struct counted_time *counted = &batch->counted;
    /* A stay in the queue is counted only when it ends, and may have been shown before that. */
    if (counted->queued_ns)
        balance->queued_ns = max_i64(balance->queued_ns + counted->queued_ns, 0);
    int64_t runnable_ns = max_i64(balance->queued_ns, 0);
    balance->off_cpu_ns += counted->elapsed_ns - counted->cpu_ns - batch_sum_ns(batch, is_wait);
    int64_t unplaced_ns = balance->off_cpu_ns - runnable_ns;
    int64_t stopped_ns = clamp_i64(unplaced_ns, 0, counted->cpu_ns * STOP_PERCENT / 100);
    unplaced_ns -= stopped_ns;
    balance->off_cpu_ns -= stopped_ns;
    if (!batch->has_exact_counts)
        unplaced_ns -= CPU_TIME_LAG_NS;
    if (unplaced_ns > (int64_t)batch->period_ns && counted->switches.sleeps)
        balance->off_cpu_ns -= add_missed_waits(batch, unplaced_ns);
    else if (unplaced_ns > (int64_t)batch->period_ns)
        runnable_ns += unplaced_ns;
    if (runnable_ns >= (int64_t)batch->period_ns / 2)
        add_runnable(batch, runnable_ns);
    runnable_ns = batch_sum_ns(batch, is_runnable);
    balance->queued_ns -= runnable_ns;
    balance->off_cpu_ns = max_i64(balance->off_cpu_ns - runnable_ns, -CPU_TIME_LAG_NS);
}
