#include "engine/ledger.h"

#include "base/clock.h"
#include "base/numbers.h"

#define STALE_NS (10 * MILLISECOND) /* the longest tick of a kernel */
#define LONGEST_SPAN_NS (100 * MILLISECOND)

enum {
    CARRY_INTERVALS = 32 /* how much unclaimed time a budget keeps for later samples */
};

/* Adds what the scheduler has counted, and claims up to `span_ns` of it. */
static uint64_t budget_claim(struct time_budget *budget, uint64_t counted_ns, uint64_t span_ns,
                             uint64_t interval_ns)
{
    uint64_t available_ns = budget->unclaimed_ns + saturating_sub(counted_ns, budget->counted_ns);
    uint64_t claimed_ns = min_u64(available_ns, span_ns);
    budget->counted_ns = max_u64(counted_ns, budget->counted_ns);
    budget->unclaimed_ns = min_u64(available_ns - claimed_ns, CARRY_INTERVALS * interval_ns);
    return claimed_ns;
}

/* A count that grows while the thread waits. Only its differences mean something. */
static uint64_t waiting_count_ns(struct sched_times times, uint64_t now_ns)
{
    return now_ns - times.cpu_ns - times.queued_ns;
}

struct ledger ledger_of_newborn(uint64_t from_ns)
{
    return (struct ledger){
        .waiting.counted_ns = from_ns, .running_from_ns = from_ns, .waiting_from_ns = from_ns};
}

void ledger_restart(struct ledger *ledger, struct sched_times times, uint64_t from_ns,
                    uint64_t now_ns, uint64_t period_ns)
{
    from_ns = max_u64(from_ns, ledger->waiting_from_ns);
    *ledger = (struct ledger){.times = times,
                              .running = {.counted_ns = times.cpu_ns, .unclaimed_ns = period_ns},
                              .waiting = {.counted_ns = waiting_count_ns(times, now_ns),
                                          .unclaimed_ns = saturating_sub(now_ns, from_ns)},
                              .running_from_ns = now_ns - period_ns,
                              .waiting_from_ns = from_ns};
}

void ledger_restart_running(struct ledger *ledger, struct sched_times times, uint64_t now_ns)
{
    ledger->times = times;
    ledger->running = (struct time_budget){.counted_ns = times.cpu_ns};
    ledger->running_from_ns = now_ns;
}

bool ledger_is_due(const struct ledger *ledger, struct sched_times times, uint64_t period_ns)
{
    uint64_t gained_ns = saturating_sub(times.cpu_ns, ledger->running.counted_ns);
    if (!gained_ns && times.slices == ledger->times.slices)
        return false;
    return !ledger->is_contended || gained_ns + ledger->running.unclaimed_ns >= period_ns * 3 / 4;
}

struct claim ledger_claim_running(struct ledger *ledger, struct running_sample sample)
{
    uint64_t longest_ns = max_u64(LONGEST_SPAN_NS, CARRY_INTERVALS * sample.interval_ns);
    uint64_t span_ns = min_u64(saturating_sub(sample.time_ns, ledger->running_from_ns), longest_ns);
    ledger->is_contended = sample.times.queued_ns > ledger->times.queued_ns + span_ns / 4;
    ledger->times = sample.times;
    ledger->running_from_ns = sample.time_ns;
    uint64_t cpu_ns = sample.times.cpu_ns;
    if (sample.has_stale_times && !ledger->is_contended)
        cpu_ns = max_u64(cpu_ns, min_u64(ledger->running.counted_ns + span_ns, cpu_ns + STALE_NS));
    uint64_t weight_ns = budget_claim(&ledger->running, cpu_ns, span_ns, sample.interval_ns);
    return (struct claim){.weight_ns = weight_ns, .unfilled_ns = span_ns - weight_ns};
}

uint64_t ledger_claim_unseen(struct process_ledger *process, uint64_t process_cpu_ns,
                             uint64_t span_ns, uint64_t interval_ns)
{
    return budget_claim(&process->unseen, saturating_sub(process_cpu_ns, process->seen_ns), span_ns,
                        interval_ns);
}

uint64_t ledger_claim_waiting(struct ledger *ledger, uint64_t now_ns, uint64_t span_ns,
                              uint64_t period_ns)
{
    return budget_claim(&ledger->waiting, waiting_count_ns(ledger->times, now_ns), span_ns,
                        max_u64(period_ns, MILLISECOND));
}
