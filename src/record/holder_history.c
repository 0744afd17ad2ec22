#include "record/holder_history.h"

#include "base/numbers.h"

enum {
    MOST_STEPS = 200 /* each way, in search of a sample that agrees */
};

void holder_history_add(struct holder_history *history, const struct spr_sample *sample,
                        uint64_t start_ns)
{
    if (sample->flags & SPR_UNSAMPLED)
        return;
    uint64_t earliest_ns = history->samples.count ? vec_last(&history->samples)->start : 0;
    vec_push(&history->samples, (struct holder_sample){.start = max_u64(start_ns, earliest_ns),
                                                       .end = sample->time_ns,
                                                       .stack = (uint32_t)sample->stack,
                                                       .syscall = (uint32_t)sample->syscall,
                                                       .state = (enum spr_state)sample->state});
}

void holder_history_forget(struct holder_history *history, uint64_t before_ns)
{
    size_t kept = 0;
    vec_each(sample, &history->samples)
        if (sample->end >= before_ns)
            history->samples.items[kept++] = *sample;
    history->samples.count = kept;
    kept = 0;
    vec_each(wait, &history->waits)
        if (wait->time_ns >= before_ns)
            history->waits.items[kept++] = *wait;
    history->waits.count = kept;
}

void holder_history_deinit(struct holder_history *history)
{
    vec_deinit(&history->samples);
    vec_deinit(&history->waits);
}

const struct holder_wait *holder_history_find_wait(const struct holder_history *history,
                                                   uint64_t slices)
{
    const struct holder_wait *wait = vec_floor(&history->waits, slices);
    return slices && wait && wait->start == slices ? wait : NULL;
}

static bool agrees(const struct holder_sample *sample, const struct spr_hold *hold)
{
    if (hold->state != SPR_HOLDER_WAITING)
        return sample->state != SPR_WAITING;
    return sample->state == SPR_WAITING && sample->syscall == hold->syscall;
}

static uint64_t distance_ns(const struct holder_sample *sample, uint64_t time_ns)
{
    return saturating_sub(sample->start, time_ns) + saturating_sub(time_ns, sample->end);
}

/* The first that agrees, from an index on in one direction; or NULL. */
static const struct holder_sample *find_agreeing(const struct holder_history *history,
                                                 const struct spr_hold *hold, ptrdiff_t index,
                                                 ptrdiff_t step)
{
    for (int steps = 0; steps < MOST_STEPS; steps++, index += step) {
        if (index < 0 || (size_t)index >= history->samples.count)
            break;
        if (agrees(&history->samples.items[index], hold))
            return &history->samples.items[index];
    }
    return NULL;
}

void holder_history_complete(const struct holder_history *history, struct spr_hold *hold,
                             uint64_t time_ns)
{
    const struct holder_sample *floor = vec_floor(&history->samples, time_ns);
    ptrdiff_t index = floor ? floor - history->samples.items : -1;
    const struct holder_sample *nearest = find_agreeing(history, hold, index, -1);
    const struct holder_sample *later = find_agreeing(history, hold, index + 1, 1);
    if (!nearest || (later && distance_ns(later, time_ns) < distance_ns(nearest, time_ns)))
        nearest = later;
    if (!nearest)
        return;
    hold->stack = nearest->stack;
    if (nearest->state == SPR_RUNNABLE)
        hold->state = SPR_HOLDER_RUNNABLE;
}
