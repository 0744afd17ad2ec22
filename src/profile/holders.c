#include "profile/holders.h"

#include <inttypes.h>

#include "base/intern.h"
#include "profile/deadlocks.h"
#include "profile/scope_filter.h"

enum {
    MOST_NAMED_WAITERS = 16
};

static const char *const state_names[SPR_HOLDER_STATE_COUNT] = {[SPR_HOLDER_UNKNOWN] = "unknown",
                                                                [SPR_HOLDER_NONE] = "none",
                                                                [SPR_HOLDER_RUNNING] = "running",
                                                                [SPR_HOLDER_RUNNABLE] = "runnable",
                                                                [SPR_HOLDER_WAITING] = "waiting"};

char *node_text(const struct view *view, const struct node *node)
{
    const char *name = view->functions.items[node->function].name;
    if (!node->line)
        return estrdup(name);
    return easprintf("%s (%s:%u)", name, path_name(profile_text(view->profile, node->file)),
                     node->line);
}

static char *thread_text(const struct profile *profile, uint64_t id)
{
    const struct spr_thread *thread = &profile->threads.items[id];
    return easprintf("%s (%" PRIu64 ")", profile_text(profile, thread->name), thread->tid);
}

static char *activity_text(const struct profile *profile, const struct spr_hold *hold)
{
    if (hold->state == SPR_HOLDER_WAITING)
        return easprintf("waited in %s",
                         hold->syscall ? profile_text(profile, hold->syscall) : "a fault or stop");
    return estrdup(hold->state == SPR_HOLDER_RUNNABLE ? "was queued for a CPU" : "ran");
}

static bool is_guess(const struct lock_sum *sum)
{
    return sum->estimated_ns > sum->wait_ns / 2;
}

char *holder_text(const struct view *view, const struct lock_sum *sum)
{
    AUTO_FREE char *place = node_text(view, own_node_of(view, sum->hold.stack));
    AUTO_FREE char *activity = activity_text(view->profile, &sum->hold);
    AUTO_FREE char *thread = thread_text(view->profile, sum->hold.thread);
    AUTO_FREE char *threads =
        sum->holder_count > 1 ? easprintf("thread %s or %zu more", thread, sum->holder_count - 1)
                              : easprintf("thread %s", thread);
    if (!*place)
        return easprintf("by %s while it %s", threads, activity);
    if (is_guess(sum))
        return easprintf("by %s while it %s, too briefly to sample but perhaps in %s", threads,
                         activity, place);
    return easprintf("by %s while it %s, in %s", place, activity, threads);
}

static char *hold_text(const struct view *view, const struct lock_sum *sum)
{
    if (!sum->hold.thread)
        return estrdup(sum->hold.state == SPR_HOLDER_NONE ? "free, and being handed over"
                                                          : "holder unknown");
    AUTO_FREE char *holder = holder_text(view, sum);
    return easprintf("held %s", holder);
}

static char *brief_text(const struct view *view, const struct lock_sum *sum)
{
    if (!sum->hold.thread)
        return hold_text(view, sum);
    AUTO_FREE char *place = node_text(view, own_node_of(view, sum->hold.stack));
    return easprintf("%s%s", *place && is_guess(sum) ? "perhaps " : "", place);
}

static char *waiters_text(const struct profile *profile, const struct lock_sum *sum)
{
    VEC(char) text = {0};
    for (size_t i = 0; i < sum->waiters.count && i <= MOST_NAMED_WAITERS; i++) {
        AUTO_FREE char *thread =
            i < MOST_NAMED_WAITERS ? thread_text(profile, sum->waiters.items[i]) : estrdup("...");
        vec_append(&text, ", ", i ? 2 : 0);
        vec_append(&text, thread, strlen(thread));
    }
    vec_push(&text, '\0');
    return text.items;
}

static void add_holder(struct event_tables *tables, const struct view *view,
                       const struct lock_sum *sum)
{
    const struct profile *profile = view->profile;
    const struct spr_hold *hold = &sum->hold;
    const struct lock *lock = &profile->locks.locks.items[hold->lock];
    const struct node *place = own_node_of(view, hold->stack);
    const struct spr_thread *thread = &profile->threads.items[hold->thread];
    const char *function = view->functions.items[place->function].name;
    vec_push(&tables->rows[TABLE_HOLDERS],
             (struct event_row){
                 .total_ns = sum->wait_ns,
                 .count = sum->waiters.count,
                 .name = event_tables_keep(tables, lock_name(profile, hold->lock)),
                 .id = lock->address,
                 .kind = lock_kind_name(lock->kind),
                 .pid = profile->processes.items[lock->process].pid,
                 .detail = event_tables_keep(tables, hold_text(view, sum)),
                 .stack = sum->waiter_stack,
                 .waiters = event_tables_keep(tables, waiters_text(profile, sum)),
                 .holder = {.function = hold->thread ? function : state_names[hold->state],
                            .brief = event_tables_keep(tables, brief_text(view, sum)),
                            .file = profile_text(profile, place->file),
                            .line = place->line,
                            .thread = profile_text(profile, thread->name),
                            .tid = thread->tid,
                            .state = state_names[hold->state],
                            .syscall = profile_text(profile, hold->syscall),
                            .stack = hold->stack,
                            .estimated_ns = sum->estimated_ns}});
}

static bool shows_cycle(const struct view *view, const struct spr_deadlock *first, size_t size)
{
    bool shows_a_thread = false;
    for (const struct spr_deadlock *member = first; member < first + size; member++)
        shows_a_thread |= view->thread_is_shown.items[member->thread] &&
                          view->stacks.items[member->stack].in_focus &&
                          profile_keeps(view->profile, (uint32_t)member->thread, member->time_ns);
    return shows_a_thread && first->time_ns < view->filter->to_ns;
}

static void add_deadlocked(struct event_tables *tables, const struct profile *profile,
                           const struct spr_deadlock *member)
{
    const struct spr_thread *thread = &profile->threads.items[member->thread];
    vec_push(&tables->rows[TABLE_DEADLOCKS],
             (struct event_row){
                 .id = member->cycle,
                 .pid = profile_process_of(profile, member->thread)->pid,
                 .tid = thread->tid,
                 .waiters = profile_text(profile, thread->name),
                 .name = event_tables_keep(tables, lock_name(profile, member->wanted_lock)),
                 .detail = event_tables_keep(tables, lock_name(profile, member->held_lock)),
                 .stack = member->stack});
}

static uint64_t place_key(uint64_t pid, uint64_t address)
{
    const uint64_t place[] = {pid, address};
    return hash_bytes(place, sizeof place);
}

/* The program's hooks give a lock's address alone. Its name is known if a poll has seen it too. */
static void name_resources(struct event_tables *tables, const struct profile *profile)
{
    struct map names = {0};
    vec_each(lock, &profile->locks.locks)
        if (lock->name)
            map_put_number(&names,
                           place_key(profile->processes.items[lock->process].pid, lock->address),
                           lock->name);
    vec_each(row, &tables->rows[TABLE_LOCKS]) {
        uint64_t key = place_key(row->pid, strtoull(row->detail, NULL, 16));
        row->symbol = profile_text(profile, map_get(&names, key).number);
    }
    map_deinit(&names);
}

void holders_add_tables(struct event_tables *tables, const struct view *view)
{
    CLEANUP(lock_sums_deinit) lock_sum_list sums = lock_sums(view, BY_WAITER);
    vec_each(sum, &sums)
        add_holder(tables, view, sum);
    deadlock_list members = deadlocks_lasting(view->profile);
    for (size_t start = 0, size; start < members.count; start += size) {
        size = deadlock_size(&members, &members.items[start]);
        if (!shows_cycle(view, &members.items[start], size))
            continue;
        for (size_t i = start; i < start + size; i++)
            add_deadlocked(tables, view->profile, &members.items[i]);
    }
    vec_deinit(&members);
    name_resources(tables, view->profile);
}
