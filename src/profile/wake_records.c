#include "base/intern.h"
#include "base/numbers.h"
#include "profile/loading.h"

/* Adds a wake to the earlier one that is like it, if there is one with room. */
static void add_to_sums(struct wake_records *records, const struct wake *wake)
{
    const uint32_t facts[] = {wake->thread, wake->stack,        wake->kernel_part, wake->idle,
                              wake->waker,  wake->waker_thread, wake->waker_stack};
    uint64_t key = hash_bytes(facts, sizeof facts);
    size_t number = map_get(&records->sum_at, key).number;
    struct wake *sum = number ? &records->wakes.items[number - 1] : NULL;
    if (!sum || sum->weight_ns > INT64_MAX / 2) {
        vec_push(&records->wakes, *wake);
        map_put_number(&records->sum_at, key, records->wakes.count);
        return;
    }
    sum->weight_ns += wake->weight_ns;
    sum->time_ns = max_u64(sum->time_ns, wake->time_ns);
    sum->span_ns = sum->time_ns;
}

/* A later writer may know more wakers. */
static enum spr_waker known_waker(const struct spr_wake *record)
{
    if (record->waker >= SPR_WAKER_COUNT ||
        (record->waker == SPR_WAKER_THREAD && !record->waker_thread))
        return SPR_WAKER_UNSEEN;
    return (enum spr_waker)record->waker;
}

bool wake_records_add(struct profile *profile, const struct spr_wake *record)
{
    struct wake wake = {.time_ns = record->time_ns,
                        .span_ns = min_u64(record->span_ns, record->time_ns),
                        .weight_ns = record->weight_ns,
                        .thread = (uint32_t)record->thread,
                        .stack = (uint32_t)record->stack,
                        .waker = (uint8_t)known_waker(record),
                        .idle = record->flags & SPR_IDLE};
    struct kernel_part part = {.syscall = (uint32_t)record->syscall};
    if (wake.time_ns > INT64_MAX || wake.weight_ns > SPR_MAX_WEIGHT_NS ||
        !profile_find_kernel_part(profile, part, &wake.kernel_part))
        return false;
    if (wake.waker == SPR_WAKER_THREAD) {
        wake.waker_thread = (uint32_t)record->waker_thread;
        wake.waker_stack = (uint32_t)record->waker_stack;
    }
    if (profile->sums == SUM_ALL)
        add_to_sums(&profile->wakes, &wake);
    else
        vec_push(&profile->wakes.wakes, wake);
    return true;
}

void wake_records_deinit(struct wake_records *records)
{
    vec_deinit(&records->wakes);
    map_deinit(&records->sum_at);
}
