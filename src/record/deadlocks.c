/* Polls see one thread at a time, so a cycle among their findings may never have been there at one
 * moment. It is a deadlock if it is read afresh twice, and no thread in it has run in between. */
#include "base/clock.h"
#include "base/numbers.h"
#include "record/lock_waiter.h"

#define CHECK_INTERVAL_NS (30 * MILLISECOND)

/* Each waits for a lock that the next one holds, and the last for the first. */
typedef VEC(struct thread *) thread_cycle;

/* The thread that keeps this one waiting without a time limit; or NULL. */
static struct thread *blocker_of(const struct locks *locks, const struct thread *thread)
{
    const struct lock_waiter *waiter = lock_waiter_find(thread);
    if (!waiter || !waiter->is_waiting || waiter->futex.is_timed || waiter->serial != locks->serial)
        return NULL;
    return waiter->holder_tid ? tasks_thread(locks->tasks, waiter->holder_tid) : NULL;
}

static bool find_cycle(const struct locks *locks, struct thread *first, thread_cycle *cycle)
{
    /* A chain may lead into a cycle that `first` is not in. Then it meets a follower that goes at
     * half its pace. */
    for (struct thread *thread = first; thread;) {
        vec_push(cycle, thread);
        thread = blocker_of(locks, thread);
        if (thread == first)
            return true;
        if (thread == cycle->items[(cycle->count - 1) / 2])
            return false;
    }
    return false;
}

/* A number that changes when a thread in the cycle runs; 0 if the cycle does not hold now. */
static uint64_t read_stamp(const struct locks *locks, const thread_cycle *cycle)
{
    struct host *host = locks->host;
    uint64_t stamp = 1;
    for (size_t i = 0; i < cycle->count; i++) {
        struct thread *thread = cycle->items[i];
        const struct futex_wait *futex = &lock_waiter_find(thread)->futex;
        struct blocked_call call;
        struct sched_times times;
        if (host->read_state(host, thread, &call) != THREAD_BLOCKED ||
            !futex_wait_goes_on(futex, &call) ||
            futex_read_lock(locks->tasks, thread, futex).holder !=
                cycle->items[(i + 1) % cycle->count] ||
            !host->read_times(host, thread, &times))
            return 0;
        const uint64_t facts[] = {stamp, (uint64_t)thread->tid, times.cpu_ns, times.slices};
        stamp = hash_bytes(facts, sizeof facts) | 1;
    }
    return stamp;
}

static void report(struct locks *locks, const thread_cycle *cycle, uint64_t now_ns)
{
    struct journal *journal = locks->journal;
    uint32_t held_lock = lock_waiter_find(*vec_last(cycle))->lock;
    locks->deadlock_count++;
    vec_each(thread, cycle) {
        struct lock_waiter *waiter = lock_waiter_find(*thread);
        waiter->reported_serial = locks->serial;
        SPR_WRITE(journal->writer, SPR_DEADLOCK, deadlock,
                  .time_ns = saturating_sub(now_ns, journal->start_ns),
                  .cycle = locks->deadlock_count, .thread = journal_id_of_thread(journal, *thread),
                  .stack = waiter->stack, .wanted_lock = waiter->lock, .held_lock = held_lock);
        held_lock = waiter->lock;
    }
}

void deadlocks_check(struct locks *locks, struct thread *thread, uint64_t now_ns)
{
    struct lock_waiter *waiter = lock_waiter_find(thread);
    if (waiter->reported_serial == locks->serial || now_ns < waiter->checked_ns + CHECK_INTERVAL_NS)
        return;
    thread_cycle cycle = {0};
    uint64_t stamp = find_cycle(locks, thread, &cycle) ? read_stamp(locks, &cycle) : 0;
    if (stamp && stamp == waiter->cycle_stamp)
        report(locks, &cycle, now_ns);
    waiter->cycle_stamp = stamp;
    waiter->checked_ns = now_ns;
    vec_deinit(&cycle);
}
