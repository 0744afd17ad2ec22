#include "base/numbers.h"
#include "profile/deadlocks.h"
#include "profile/merge_state.h"

/* A variable lies at another address in each run, and is known by its name. */
static uint32_t merge_lock(const struct merge_input *input, const struct lock *lock)
{
    struct spr_writer *writer = input->merger->builder.writer;
    uint32_t process = input->ids[SPR_PROCESS][lock->process];
    uint32_t name = merged_string(input, lock->name);
    const uint64_t key[] = {process, name, name ? 0 : lock->address};
    bool added;
    uint32_t id = intern(&input->merger->locks.keys, key, sizeof key, &added);
    if (added)
        SPR_WRITE(writer, SPR_LOCK, lock, .process = process, .address = lock->address);
    if (added && name)
        SPR_WRITE(writer, SPR_LOCK_NAME, lock_name, .lock = id, .name = name);
    return id;
}

static void add_wait(const struct merge_input *input, const struct spr_lock_wait *wait)
{
    uint32_t *const *ids = input->ids;
    struct merged_locks *locks = &input->merger->locks;
    const struct spr_hold *hold = &input->profile->locks.holds.items[wait->hold];
    struct spr_lock_wait key = {
        .thread = ids[SPR_THREAD][wait->thread],
        .stack = ids[SPR_STACK][wait->stack],
        .hold = SPR_BUILD(
            &input->merger->builder, SPR_HOLD, hold, .lock = ids[SPR_LOCK][hold->lock],
            .kind = hold->kind, .state = hold->state, .thread = ids[SPR_THREAD][hold->thread],
            .stack = ids[SPR_STACK][hold->stack], .syscall = merged_string(input, hold->syscall),
            .is_estimate = hold->is_estimate)};
    uint32_t number = intern(&locks->wait_keys, &key, sizeof key, NULL);
    if (number > locks->waits.count)
        vec_push(&locks->waits, key);
    locks->waits.items[number - 1].weight_ns += wait->weight_ns;
}

/* Each file of a series has the same deadlock, which is kept once. */
static void add_cycle(const struct merge_input *input, struct spr_deadlock *members, size_t size)
{
    uint32_t *const *ids = input->ids;
    uint64_t key = 0;
    for (struct spr_deadlock *member = members; member < members + size; member++) {
        *member = (struct spr_deadlock){.thread = ids[SPR_THREAD][member->thread],
                                        .stack = ids[SPR_STACK][member->stack],
                                        .wanted_lock = ids[SPR_LOCK][member->wanted_lock],
                                        .held_lock = ids[SPR_LOCK][member->held_lock]};
        key += hash_bytes(member, sizeof *member);
    }
    bool added;
    uint32_t cycle = intern(&input->merger->locks.cycle_keys, &key, sizeof key, &added);
    for (size_t i = 0; added && i < size; i++)
        vec_push(&input->merger->locks.deadlocks, members[i])->cycle = cycle;
}

void merge_locks(struct merge_input *input)
{
    const struct lock_records *records = &input->profile->locks;
    input->ids[SPR_LOCK] = ecalloc(records->locks.count + 1, sizeof **input->ids);
    for (size_t id = 1; id < records->locks.count; id++)
        input->ids[SPR_LOCK][id] = merge_lock(input, &records->locks.items[id]);
    vec_each(wait, &records->waits)
        add_wait(input, wait);
    deadlock_list members = deadlocks_lasting(input->profile);
    for (size_t start = 0, size; start < members.count; start += size) {
        size = deadlock_size(&members, &members.items[start]);
        add_cycle(input, &members.items[start], size);
    }
    vec_deinit(&members);
}

void merge_locks_finish(struct merger *merger)
{
    struct merged_locks *locks = &merger->locks;
    struct spr_writer *writer = merger->builder.writer;
    vec_each(sum, &locks->waits) {
        struct spr_lock_wait piece = *sum;
        for (uint64_t left_ns = sum->weight_ns; left_ns; left_ns -= piece.weight_ns) {
            piece.weight_ns = min_u64(left_ns, SPR_MAX_WEIGHT_NS);
            piece.time_ns = piece.span_ns = piece.weight_ns;
            spr_write(writer, &(struct spr_record){SPR_LOCK_WAIT, .lock_wait = piece});
        }
    }
    vec_each(member, &locks->deadlocks)
        spr_write(writer, &(struct spr_record){SPR_DEADLOCK, .deadlock = *member});
    intern_deinit(&locks->keys);
    intern_deinit(&locks->wait_keys);
    intern_deinit(&locks->cycle_keys);
    vec_deinit(&locks->waits);
    vec_deinit(&locks->deadlocks);
}
