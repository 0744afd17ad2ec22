#include "report/locks.h"

#include <inttypes.h>

#include "profile/holders.h"

enum {
    MOST_LOCKS = 3,
    MOST_WAKERS = 2,
    MOST_DEADLOCKED_THREADS = 8,
    MOST_FRAMES = 8,
    LEAST_PERIODS = 10,
};
#define PERCENT_OF_ELAPSED 5.0
#define PERCENT_OF_RUNNING 2.0
#define NEARLY_ALL_PERCENT 90.0

/* Takes `raw`. */
static void print_line(const struct style *style, enum emphasis emphasis, char *raw)
{
    AUTO_FREE char *text = text_fitted(raw, 0);
    style_print(style, emphasis, "%s", text);
    fputc('\n', style->out);
}

static void print_stack(const struct style *style, const struct view *view, uint64_t stack)
{
    const struct node *node = own_node_of(view, stack);
    for (int depth = 0; node->function && depth < MOST_FRAMES; depth++) {
        AUTO_FREE char *frame =
            text_fitted(node_text(view, node), style->width ? max_u64(style->width, 40) - 6 : 0);
        fprintf(style->out, "      %s\n", frame);
        node = &view->nodes.items[node->parent];
    }
}

static void print_deadlocks(const struct style *style, const struct view *view,
                            const event_row_list *rows)
{
    size_t count = min_u64(rows->count, MOST_DEADLOCKED_THREADS);
    for (size_t i = 0; i < count; i++) {
        const struct event_row *row = &rows->items[i];
        bool is_first = !i || row[-1].id != row->id;
        bool is_last = i + 1 == rows->count || row[1].id != row->id;
        if (is_first) {
            fputc('\n', style->out);
            print_line(style, ALERT,
                       estrdup(is_last ? "deadlock: a thread waits for a lock that it holds"
                                       : "deadlock: these threads wait for each other's locks"));
        }
        print_line(style, PLAIN,
                   easprintf("  thread %s (%" PRIu64 ") holds %s and waits for %s", row->waiters,
                             row->tid, row->detail, row->name));
        print_stack(style, view, row->stack);
    }
    if (count < rows->count)
        fprintf(style->out, "and %zu more; `sprof report --table deadlocks` shows all\n",
                rows->count - count);
}

/* A futex that only one thread waits on is more likely its own means to sleep; and if the stack is
 * cut short, a join cannot be told from a lock. */
static bool is_surely_a_lock(const struct view *view, const struct lock_sum *lock)
{
    enum spr_lock_kind kind = view->profile->locks.locks.items[lock->hold.lock].kind;
    struct profile_sample wait = {
        .thread = lock->waiters.items[0], .stack = lock->waiter_stack, .kind = VALUE_WAIT};
    if (kind == SPR_ANY_FUTEX)
        return lock->waiters.count > 1 && wait_cause_of(&view->wait_causes, &wait) == WAIT_LOCK;
    return kind != SPR_SOME_LOCK || !view->profile->stacks.items[wait.stack].truncated;
}

static bool matters(const struct view *view, uint64_t wait_ns)
{
    const struct profile *profile = view->profile;
    uint64_t running_ns = values_running(view->counts.whole);
    return wait_ns >= LEAST_PERIODS * profile->run.period_ns &&
           percent(wait_ns, profile->duration_ns) >= PERCENT_OF_ELAPSED &&
           (!running_ns || percent(wait_ns, running_ns) >= PERCENT_OF_RUNNING);
}

bool lock_is_notable(const struct view *view, const struct lock_sum *lock)
{
    return is_surely_a_lock(view, lock) && matters(view, lock->wait_ns);
}

/* A lock that keeps no owner is let go by the thread that wakes its waiter. */
static void print_wakers(const struct style *style, const struct view *view,
                         const event_row_list *rows)
{
    size_t printed = 0;
    vec_each(row, rows) {
        if (printed == MOST_WAKERS || !row->wake.names_a_holder || !matters(view, row->total_ns))
            continue;
        if (!printed)
            fputc('\n', style->out);
        printed++;
        print_line(style, PLAIN,
                   easprintf("waited %s: %s", text_duration(row->total_ns).text, row->name));
        print_line(style, PLAIN, easprintf("  %s", row->detail));
    }
    if (printed)
        print_line(style, DIM, estrdup("`sprof report --table wakers` shows what ended each wait"));
}

static char *main_holder_text(const struct view *view, const struct lock_sum *lock,
                              const lock_sum_list *holders)
{
    vec_each(holder, holders) {
        if (holder->hold.lock != lock->hold.lock || !holder->hold.thread)
            continue;
        AUTO_FREE char *text = holder_text(view, holder);
        double share = percent(holder->wait_ns, lock->wait_ns);
        return share >= NEARLY_ALL_PERCENT
                   ? easprintf("held %s", text)
                   : easprintf("held for %.0f%% of that time %s", share, text);
    }
    return estrdup("whose holder is unknown");
}

void locks_print_summary(const struct style *style, const struct view *view,
                         const struct event_tables *tables)
{
    CLEANUP(lock_sums_deinit) lock_sum_list locks = lock_sums(view, BY_LOCK);
    CLEANUP(lock_sums_deinit) lock_sum_list holders = lock_sums(view, BY_HOLDER);
    size_t printed = 0;
    vec_each(lock, &locks) {
        if (printed == MOST_LOCKS || !lock_is_notable(view, lock))
            continue;
        if (!printed)
            fputc('\n', style->out);
        printed++;
        AUTO_FREE char *name = lock_name(view->profile, lock->hold.lock);
        AUTO_FREE char *holder = main_holder_text(view, lock, &holders);
        print_line(style, PLAIN,
                   easprintf("%zu %s waited %s for %s, %s", lock->waiters.count,
                             lock->waiters.count == 1 ? "thread" : "threads",
                             text_duration(lock->wait_ns).text, name, holder));
    }
    print_wakers(style, view, &tables->rows[TABLE_WAKERS]);
    print_deadlocks(style, view, &tables->rows[TABLE_DEADLOCKS]);
}
