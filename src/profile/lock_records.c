#include <inttypes.h>

#include "base/intern.h"
#include "base/numbers.h"
#include "profile/profile.h"

static void add_hold(struct lock_records *records, struct spr_hold hold)
{
    /* A later writer may know more kinds and states. */
    if (hold.kind >= SPR_LOCK_KIND_COUNT)
        hold.kind = SPR_SOME_LOCK;
    if (hold.state < SPR_HOLDER_RUNNING || hold.state >= SPR_HOLDER_STATE_COUNT || !hold.thread)
        hold = (struct spr_hold){.lock = hold.lock,
                                 .kind = hold.kind,
                                 .state = hold.state == SPR_HOLDER_NONE ? SPR_HOLDER_NONE
                                                                        : SPR_HOLDER_UNKNOWN};
    struct lock *lock = &records->locks.items[hold.lock];
    lock->kind = (enum spr_lock_kind)max_u64(lock->kind, hold.kind);
    vec_extend(&records->holds, 1);
    vec_push(&records->holds, hold);
}

/* Adds a wait to the earlier one that is like it, if there is one with room. */
static void add_to_sums(struct lock_records *records, const struct spr_lock_wait *wait)
{
    const uint64_t facts[] = {wait->thread, wait->stack, wait->hold};
    uint64_t key = hash_bytes(facts, sizeof facts);
    size_t number = map_get(&records->sum_at, key).number;
    struct spr_lock_wait *sum = number ? &records->waits.items[number - 1] : NULL;
    if (!sum || sum->weight_ns > INT64_MAX / 2) {
        vec_push(&records->waits, *wait);
        map_put_number(&records->sum_at, key, records->waits.count);
        return;
    }
    sum->weight_ns += wait->weight_ns;
    sum->time_ns = max_u64(sum->time_ns, wait->time_ns);
    sum->span_ns = sum->time_ns;
}

static bool add_wait(struct profile *profile, const struct spr_lock_wait *wait)
{
    if (wait->time_ns > INT64_MAX || wait->span_ns > wait->time_ns ||
        wait->weight_ns > SPR_MAX_WEIGHT_NS)
        return false;
    if (profile->sums == SUM_ALL)
        add_to_sums(&profile->locks, wait);
    else
        vec_push(&profile->locks.waits, *wait);
    return true;
}

/* A signal wakes a thread, and its deadlock is then found once more. A merged thread stands for all
 * of one name, so it may have several. */
static void add_deadlock(struct profile *profile, const struct spr_deadlock *member)
{
    struct lock_records *records = &profile->locks;
    size_t number = map_get(&records->deadlock_at, member->thread).number;
    if (number && !profile->run.merged) {
        records->deadlocks.items[number - 1] = *member;
        return;
    }
    vec_push(&records->deadlocks, *member);
    map_put_number(&records->deadlock_at, member->thread, records->deadlocks.count);
}

bool lock_records_add(struct profile *profile, const struct spr_record *record)
{
    struct lock_records *records = &profile->locks;
    switch (record->type) {
    case SPR_LOCK:
        vec_extend(&records->locks, 1);
        vec_push(&records->locks,
                 (struct lock){.process = record->lock.process, .address = record->lock.address});
        return true;
    case SPR_LOCK_NAME:
        records->locks.items[record->lock_name.lock].name = record->lock_name.name;
        return true;
    case SPR_HOLD:
        add_hold(records, record->hold);
        return true;
    case SPR_LOCK_WAIT:
        return add_wait(profile, &record->lock_wait);
    default:
        add_deadlock(profile, &record->deadlock);
        return true;
    }
}

void lock_records_deinit(struct lock_records *records)
{
    vec_deinit(&records->locks);
    vec_deinit(&records->holds);
    vec_deinit(&records->waits);
    vec_deinit(&records->deadlocks);
    map_deinit(&records->sum_at);
    map_deinit(&records->deadlock_at);
}

const char *lock_kind_name(enum spr_lock_kind kind)
{
    static const char *const names[SPR_LOCK_KIND_COUNT] = {[SPR_ANY_FUTEX] = "futex",
                                                           [SPR_SOME_LOCK] = "lock",
                                                           [SPR_MUTEX] = "mutex",
                                                           [SPR_RWLOCK] = "rwlock"};
    return names[kind];
}

char *lock_name(const struct profile *profile, uint64_t id)
{
    const struct lock *lock = &profile->locks.locks.items[id];
    if (lock->name)
        return estrdup(profile_text(profile, lock->name));
    if (!lock->address)
        return estrdup("[too many locks]");
    return easprintf("%s 0x%" PRIx64, lock_kind_name(lock->kind), lock->address);
}
