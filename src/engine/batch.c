#include "engine/batch.h"

#include "base/numbers.h"

int64_t batch_sum_ns(const struct batch *batch, entry_test *is_counted)
{
    uint64_t sum_ns = 0;
    vec_each(entry, &batch->entries)
        sum_ns += is_counted(entry) ? entry->sample.weight_ns : 0;
    return (int64_t)sum_ns;
}

struct sample *batch_add_unsampled(struct batch *batch, enum spr_state state, int64_t weight_ns)
{
    struct sample sample = {.thread = batch->thread,
                            .time_ns = batch->end_ns,
                            .weight_ns = (uint64_t)weight_ns,
                            .stack = STACK_NOT_SAMPLED,
                            .state = state,
                            .syscall = -1,
                            .is_unsampled = state == SPR_RUNNING};
    return &vec_push(&batch->entries, (struct entry){.sample = sample})->sample;
}

void batch_spread(struct batch *batch)
{
    uint64_t latest_ns = batch->end_ns;
    for (size_t i = batch->entries.count; i-- > 0;) {
        struct sample *sample = &batch->entries.items[i].sample;
        sample->time_ns = min_u64(sample->time_ns, latest_ns);
        latest_ns = saturating_sub(sample->time_ns, sample->weight_ns);
    }
    uint64_t earliest_ns = batch->start_ns;
    vec_each(entry, &batch->entries) {
        struct sample *sample = &entry->sample;
        sample->time_ns = max_u64(sample->time_ns, earliest_ns + sample->weight_ns);
        sample->time_ns = min_u64(sample->time_ns, batch->end_ns);
        earliest_ns = sample->time_ns;
    }
}

bool batch_has_draws(const struct batch *batch)
{
    vec_each(entry, &batch->entries)
        if (entry->origin == FROM_DRAW)
            return true;
    return false;
}
