/* Answers on the time for which threads with work to do had no CPU. */
#include "profile/holders.h"
#include "profile/waits.h"
#include "report/answer_list.h"
#include "report/locks.h"
#include "report/table.h"

enum {
    MOST_WAITS = 5,
};

static char *threads_wait_text(size_t count)
{
    return count == 1 ? estrdup("a thread waits") : easprintf("%zu threads wait", count);
}

/* The time for which one function held the lock, whether it ran or waited meanwhile. */
static uint64_t held_by_ns(const struct view *view, const lock_sum_list *holders,
                           const struct lock_sum *lock, uint32_t function)
{
    uint64_t ns = 0;
    vec_each(holder, holders)
        if (holder->hold.lock == lock->hold.lock &&
            own_node_of(view, holder->hold.stack)->function == function)
            ns += holder->wait_ns;
    return ns;
}

static char *holder_clause(const struct view *view, const struct lock_sum *lock)
{
    CLEANUP(lock_sums_deinit) lock_sum_list holders = lock_sums(view, BY_HOLDER);
    vec_each(holder, &holders) {
        const struct node *node = own_node_of(view, holder->hold.stack);
        if (holder->hold.lock != lock->hold.lock || !holder->hold.thread || !node->function ||
            function_is_placeholder(&view->functions.items[node->function]))
            continue;
        AUTO_FREE char *place = text_fitted(node_text(view, node), MOST_NAME_CHARACTERS);
        uint64_t held_ns = held_by_ns(view, &holders, lock, node->function);
        const char *how = holder->estimated_ns > holder->wait_ns / 2 ? "perhaps "
                          : held_ns < lock->wait_ns / 2              ? "often "
                                                                     : "";
        return easprintf(", %sheld by %s", how, place);
    }
    return estrdup("");
}

/* Gives the time that it accounts for. */
static uint64_t add_lock(answer_list *answers, const struct view *view)
{
    CLEANUP(lock_sums_deinit) lock_sum_list locks = lock_sums(view, BY_LOCK);
    const struct lock_sum *lock = locks.items;
    if (!locks.count || !lock_is_notable(view, lock))
        return 0;
    size_t count = lock->waiters.count;
    uint64_t lifetime_ns = 0;
    vec_each(waiter, &lock->waiters)
        lifetime_ns += values_sum(view->thread_values.items[*waiter], &wall_time);
    AUTO_FREE char *name = lock_name(view->profile, lock->hold.lock);
    AUTO_FREE char *holder = holder_clause(view, lock);
    AUTO_FREE char *waiters = threads_wait_text(count);
    char *text = easprintf("%.0f%% of the time, %s for %s%s",
                           percent(lock->wait_ns, max_u64(lifetime_ns, lock->wait_ns)), waiters,
                           name, holder);
    vec_push(answers, (struct answer){lock->wait_ns, text, "report", estrdup("--table holders")});
    return lock->wait_ns;
}

/* The workers that have time in one row of waits. */
struct waiters {
    size_t count;
    uint64_t wait_ns, disk_ns; /* the second is of the waits that a disk is known to have ended */
    struct values time;        /* all of theirs */
};

static bool is_in_row(const struct view *view, const struct row *row, uint32_t leaf)
{
    uint32_t id = view_own_node(view, leaf);
    const struct node *node = &view->nodes.items[id];
    const struct node *wanted = &view->nodes.items[row->node];
    if (node->function != wanted->function || node->line != wanted->line)
        return false;
    uint32_t caller = view->nodes.items[row->caller_node].function;
    while (id && view->nodes.items[id].function != caller)
        id = view->nodes.items[id].parent;
    return id || !caller;
}

static struct waiters waiters_of(const struct view *view, const struct row *row,
                                 const struct workers *workers)
{
    const struct profile *profile = view->profile;
    struct waiters waiters = {0};
    AUTO_FREE bool *is_counted = ecalloc(profile->threads.count, sizeof *is_counted);
    AUTO_FREE bool *is_waiting_stack = ecalloc(profile->stacks.count, sizeof *is_waiting_stack);
    vec_each(sample, &profile->samples) {
        uint64_t ns = sample->kind == VALUE_WAIT ? view_value(view, sample) : 0;
        if (!ns || !workers->marks[sample->thread] ||
            !text_equal(profile_text(profile, sample_syscall(profile, sample)), row->syscall) ||
            !is_in_row(view, row, view_stack(view, sample)->user_leaf_node))
            continue;
        waiters.wait_ns += ns;
        is_waiting_stack[sample->stack] = true;
        if (is_counted[sample->thread])
            continue;
        is_counted[sample->thread] = true;
        waiters.count++;
        values_add(&waiters.time, view->thread_values.items[sample->thread]);
    }
    vec_each(wake, &profile->wakes.wakes)
        if (wake->waker == SPR_WAKER_DISK && is_waiting_stack[wake->stack])
            waiters.disk_ns += wake->weight_ns;
    return waiters;
}

static bool is_for_disk(const struct row *row, const struct waiters *waiters)
{
    return waiters->disk_ns > waiters->wait_ns / 2 ||
           text_is_among(row->syscall, "fsync|fdatasync|sync|syncfs|sync_file_range|msync");
}

static const char *purpose_of(const struct row *row, const struct waiters *waiters)
{
    if (is_for_disk(row, waiters))
        return " for a disk";
    if (row->cause == WAIT_LOCK)
        return " for a lock";
    return row->idle ? " for input or work" : "";
}

static char *wait_text(const struct view *view, const struct row *row,
                       const struct waiters *waiters, const struct workers *workers)
{
    const struct node *node = &view->nodes.items[*row->caller ? row->caller_node : row->node];
    AUTO_FREE char *place = text_fitted(node_text(view, node), MOST_NAME_CHARACTERS);
    AUTO_FREE char *who =
        workers->count == 1 ? estrdup("the program waits") : threads_wait_text(waiters->count);
    return easprintf("%.0f%% of the time, %s%s in %s, %s %s",
                     percent(waiters->wait_ns, values_sum(waiters->time, &wall_time)), who,
                     purpose_of(row, waiters),
                     *row->syscall ? row->syscall : "a page fault or a stop",
                     *row->syscall ? "called from" : "at", place);
}

static uint64_t busy_ns_of(struct values time)
{
    return values_running(time) + time.of[VALUE_RUNNABLE];
}

/* While the other threads are busy, one that waits for them or for work explains nothing. */
static bool only_stands_by(const struct view *view, const struct row *row,
                           const struct waiters *waiters, const struct workers *workers)
{
    uint64_t busy_ns = busy_ns_of(workers->time);
    if (!row->idle)
        busy_ns -= busy_ns_of(waiters->time);
    return busy_ns > view_elapsed_ns(view) / 2 && row->cause != WAIT_LOCK &&
           !is_for_disk(row, waiters);
}

/* A wait for a thread or child says only that the time went to that one. */
static void add_waits(answer_list *answers, const struct view *view, const struct workers *workers,
                      uint64_t lock_ns)
{
    row_list rows = rows_of_waits(view, workers->marks);
    size_t tried = 0;
    vec_each(row, &rows) {
        uint64_t wait_ns = row->self.of[VALUE_WAIT];
        bool may_be_that_lock =
            text_equal(row->syscall, "futex") && !row->idle && wait_ns <= 2 * lock_ns;
        if (tried == MOST_WAITS || row->cause == WAIT_JOIN || may_be_that_lock || !*row->module ||
            !wait_is_long(view, wait_ns))
            continue;
        tried++;
        struct waiters waiters = waiters_of(view, row, workers);
        if (!only_stands_by(view, row, &waiters, workers))
            vec_push(answers, (struct answer){wait_ns, wait_text(view, row, &waiters, workers),
                                              "report", estrdup("--by wait")});
    }
    vec_deinit(&rows);
}

/* Only the recorder can tell why, and it has left that in a note. */
static const char *cause_of_queueing(const struct profile *profile)
{
    vec_each(note, &profile->notes) {
        const char *text = profile_text(profile, note->text);
        const char *cause = strstr(text, SPR_QUEUED_BECAUSE);
        if (cause)
            return cause + strlen(SPR_QUEUED_BECAUSE);
    }
    return NULL;
}

static void add_runnable(answer_list *answers, const struct view *view,
                         const struct workers *workers)
{
    uint64_t runnable_ns = workers->time.of[VALUE_RUNNABLE];
    const char *cause = cause_of_queueing(view->profile);
    char *text = easprintf("%.0f%% of the time, %s ready to run and %s no CPU%s%s",
                           percent(runnable_ns, values_sum(workers->time, &wall_time)),
                           workers->count == 1 ? "the program is" : "the working threads are",
                           workers->count == 1 ? "has" : "have", cause ? "; " : "", cause ?: "");
    vec_push(answers,
             (struct answer){runnable_ns, text, "report", estrdup("--state runnable --by thread")});
}

void answers_add_off_cpu(answer_list *answers, const struct view *view,
                         const struct workers *workers)
{
    add_waits(answers, view, workers, add_lock(answers, view));
    add_runnable(answers, view, workers);
}
