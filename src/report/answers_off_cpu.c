/* Answers on the time for which threads with work to do had no CPU. */
#include "profile/holders.h"
#include "profile/waits.h"
#include "report/answer_list.h"
#include "report/locks.h"
#include "report/table.h"

enum {
    MOST_WAITS = 3,
    MOST_NAME_CHARACTERS = 80,
};

static char *holder_clause(const struct view *view, const struct lock_sum *lock)
{
    CLEANUP(lock_sums_deinit) lock_sum_list holders = lock_sums(view, BY_HOLDER);
    vec_each(holder, &holders) {
        const struct node *node = own_node_of(view, holder->hold.stack);
        if (holder->hold.lock != lock->hold.lock || !holder->hold.thread || !node->function)
            continue;
        AUTO_FREE char *place = text_fitted(node_text(view, node), MOST_NAME_CHARACTERS);
        const char *how = holder->estimated_ns > holder->wait_ns / 2 ? "perhaps "
                          : holder->wait_ns < lock->wait_ns / 2      ? "often "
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
    AUTO_FREE char *waiters =
        count == 1 ? estrdup("a thread waits") : easprintf("%zu threads wait", count);
    char *text = easprintf("%.0f%% of the time, %s for %s%s",
                           percent(lock->wait_ns, max_u64(lifetime_ns, lock->wait_ns)), waiters,
                           name, holder);
    vec_push(answers, (struct answer){lock->wait_ns, text, "report", estrdup("--table holders")});
    return lock->wait_ns;
}

static char *wait_text(const struct view *view, const struct row *row,
                       const struct workers *workers)
{
    const char *purpose = row->cause == WAIT_LOCK ? " for a lock"
                          : row->idle             ? " for input or work"
                                                  : "";
    const struct node *node = &view->nodes.items[*row->caller ? row->caller_node : row->node];
    AUTO_FREE char *place = text_fitted(node_text(view, node), MOST_NAME_CHARACTERS);
    AUTO_FREE char *waiters = workers->count == 1
                                  ? estrdup("the program waits")
                                  : easprintf("the %zu working threads wait", workers->count);
    return easprintf("%.0f%% of the time, %s%s in %s, %s %s",
                     percent(row->self.of[VALUE_WAIT], values_sum(workers->time, &wall_time)),
                     waiters, purpose, *row->syscall ? row->syscall : "a page fault or a stop",
                     *row->syscall ? "called from" : "at", place);
}

/* A wait for a thread or child says only that the time went to that one. Nor does an idle pool of
 * threads explain anything while another thread is busy. */
static void add_waits(answer_list *answers, const struct view *view, const struct workers *workers,
                      uint64_t lock_ns)
{
    row_list rows = rows_of_waits(view, workers->marks);
    uint64_t busy_ns = values_running(workers->time) + workers->time.of[VALUE_RUNNABLE];
    bool is_busy = busy_ns > view_elapsed_ns(view) / 2;
    size_t added = 0;
    vec_each(row, &rows) {
        uint64_t wait_ns = row->self.of[VALUE_WAIT];
        bool may_be_that_lock =
            text_equal(row->syscall, "futex") && !row->idle && wait_ns <= 2 * lock_ns;
        if (added == MOST_WAITS || row->cause == WAIT_JOIN || may_be_that_lock || !*row->module ||
            (row->idle && is_busy) || !wait_is_long(view, wait_ns))
            continue;
        vec_push(answers, (struct answer){wait_ns, wait_text(view, row, workers), "report",
                                          estrdup("--by wait")});
        added++;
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
