#include "profile/deadlocks.h"

static bool is_whole_stack(const struct profile *profile, uint32_t id)
{
    const struct stack *stack = &profile->stacks.items[id];
    return !stack->truncated && profile->frames.items[stack->frame].kind != FRAME_MARKER;
}

/* By thread, its last sample that tells where it was, or NULL; to be freed. */
static const struct profile_sample **last_samples(const struct profile *profile)
{
    const struct profile_sample **last = ecalloc(profile->threads.count, sizeof(void *));
    vec_each(sample, &profile->samples)
        if (is_whole_stack(profile, sample->stack) &&
            (!last[sample->thread] || sample->time_ns >= last[sample->thread]->time_ns))
            last[sample->thread] = sample;
    return last;
}

/* Some programs have another thread unlock a mutex, as a signal to the one that waits for it. A
 * signal's handler is no way out: its stack still has the call that waits. */
static bool has_left(const struct profile *profile, const struct spr_deadlock *member,
                     const struct profile_sample *last)
{
    if (profile->run.merged || !last || last->time_ns <= member->time_ns)
        return false;
    uint32_t call = profile->stacks.items[member->stack].caller;
    uint32_t stack = last->stack;
    while (stack > call)
        stack = profile->stacks.items[stack].caller;
    return stack != call;
}

static int compare_members(const void *left, const void *right)
{
    const struct spr_deadlock *a = left;
    const struct spr_deadlock *b = right;
    return COMPARE(a->cycle, b->cycle) ?: COMPARE(a->thread, b->thread);
}

size_t deadlock_size(const deadlock_list *members, const struct spr_deadlock *first)
{
    const struct spr_deadlock *end = first;
    while (end < members->items + members->count && end->cycle == first->cycle)
        end++;
    return (size_t)(end - first);
}

/* Whether the locks that are wanted are those that are held, so that no thread is missing. */
static bool is_closed(const struct spr_deadlock *first, size_t size)
{
    uint64_t wanted = 0;
    uint64_t held = 0;
    for (size_t i = 0; i < size; i++) {
        wanted += first[i].wanted_lock;
        held += first[i].held_lock;
    }
    return wanted == held;
}

deadlock_list deadlocks_lasting(const struct profile *profile)
{
    deadlock_list lasting = {0};
    if (!profile->locks.deadlocks.count)
        return lasting;
    AUTO_FREE const struct profile_sample **last = last_samples(profile);
    deadlock_list members = {0};
    vec_each(member, &profile->locks.deadlocks)
        if (!has_left(profile, member, last[member->thread]))
            vec_push(&members, *member);
    vec_sort(&members, compare_members);
    uint64_t cycle = 0;
    for (size_t start = 0, size; start < members.count; start += size) {
        size = deadlock_size(&members, &members.items[start]);
        if (!is_closed(&members.items[start], size))
            continue;
        cycle++;
        for (size_t i = start; i < start + size; i++)
            vec_push(&lasting, members.items[i])->cycle = cycle;
    }
    vec_deinit(&members);
    return lasting;
}
