#include "record/lock_log.h"

#include "base/clock.h"
#include "base/numbers.h"

/* A sample is written within this time and two periods of the moment that it stands for. */
#define SAMPLE_DELAY_NS SECOND
/* A wait with no holder may be an idle one that lasts for ever, so it is written this seldom. */
#define LONGEST_PIECE_NS (5 * SECOND)

/* The part of a wait that one sighting stands for. */
struct piece {
    uint64_t start_ns, end_ns;
    struct sighting sighting;
};

struct thread_log {
    VEC(struct sighting) sightings; /* the first may have had its piece already */
    struct piece growing;           /* of a wait with no known holder, unless it ends at 0 */
    uint64_t held_ns;               /* when it was last seen to hold a lock, or 0 */
    struct holder_history history;
};

struct lock_log {
    struct spr_builder builder;
    uint64_t period_ns;
    struct map by_id;
    VEC(uint32_t) thread_ids;
    VEC(struct piece) pieces;
};

struct lock_log *lock_log_create(struct spr_writer *writer, uint64_t period_ns)
{
    struct lock_log *log = ecalloc(1, sizeof *log);
    *log = (struct lock_log){.builder.writer = writer, .period_ns = period_ns};
    return log;
}

static struct thread_log *thread_log_of(struct lock_log *log, uint32_t id)
{
    struct thread_log *thread = map_get(&log->by_id, id).pointer;
    if (thread)
        return thread;
    thread = ecalloc(1, sizeof *thread);
    map_put_pointer(&log->by_id, id, thread);
    vec_push(&log->thread_ids, id);
    return thread;
}

void lock_log_take_sighting(struct lock_log *log, const struct sighting *sighting)
{
    vec_push(&thread_log_of(log, sighting->thread)->sightings, *sighting);
    if (sighting->hold.thread)
        thread_log_of(log, (uint32_t)sighting->hold.thread)->held_ns = sighting->time_ns + 1;
}

void lock_log_take_holder_wait(struct lock_log *log, uint32_t thread, struct holder_wait wait)
{
    vec_push(&thread_log_of(log, thread)->history.waits, wait);
}

static void end_growing(struct lock_log *log, struct thread_log *waiter)
{
    if (waiter->growing.end_ns)
        vec_push(&log->pieces, waiter->growing);
    waiter->growing.end_ns = 0;
}

static bool continues(const struct piece *earlier, const struct piece *later)
{
    /* Times and weights are rounded, each by itself. */
    return earlier->end_ns && later->start_ns <= earlier->end_ns + 2 * MICROSECOND &&
           later->start_ns + 2 * MICROSECOND >= earlier->end_ns &&
           earlier->sighting.stack == later->sighting.stack &&
           memcmp(&earlier->sighting.hold, &later->sighting.hold, sizeof(struct spr_hold)) == 0;
}

static void add_piece(struct lock_log *log, struct thread_log *waiter, struct piece piece)
{
    if (piece.start_ns >= piece.end_ns)
        return;
    if (piece.sighting.hold.thread) {
        vec_push(&log->pieces, piece);
    } else if (continues(&waiter->growing, &piece)) {
        waiter->growing.end_ns = piece.end_ns;
    } else {
        end_growing(log, waiter);
        waiter->growing = piece;
    }
}

static void drop_sightings(struct thread_log *waiter, size_t count)
{
    if (!count)
        return;
    waiter->sightings.count -= count;
    memmove(waiter->sightings.items, waiter->sightings.items + count,
            waiter->sightings.count * sizeof(struct sighting));
}

/* Each sighting stands for the time since the one before, and the last for the rest as well. */
static void split_wait(struct lock_log *log, struct thread_log *waiter, uint64_t stack,
                       uint64_t start_ns, uint64_t end_ns)
{
    const struct sighting *last = NULL;
    vec_each(sighting, &waiter->sightings) {
        if (last && sighting->time_ns > end_ns)
            break;
        if (sighting->stack != stack)
            continue;
        last = sighting;
        uint64_t until_ns = min_u64(max_u64(sighting->time_ns, start_ns), end_ns);
        add_piece(log, waiter, (struct piece){start_ns, until_ns, *sighting});
        start_ns = until_ns;
    }
    if (!last)
        return;
    add_piece(log, waiter, (struct piece){start_ns, end_ns, *last});
    if (last->time_ns <= end_ns)
        drop_sightings(waiter, (size_t)(last - waiter->sightings.items));
}

void lock_log_take_sample(struct lock_log *log, const struct spr_sample *sample)
{
    struct thread_log *thread = map_get(&log->by_id, sample->thread).pointer;
    if (!thread)
        return;
    uint64_t start_ns = saturating_sub(sample->time_ns, sample->weight_ns ?: log->period_ns);
    if (thread->held_ns)
        holder_history_add(&thread->history, sample, start_ns);
    if (sample->state == SPR_WAITING)
        split_wait(log, thread, sample->stack, start_ns, sample->time_ns);
}

static struct spr_hold completed_hold(const struct lock_log *log, const struct sighting *sighting)
{
    struct spr_hold hold = sighting->hold;
    const struct thread_log *holder = map_get(&log->by_id, hold.thread).pointer;
    if (!holder)
        return hold;
    const struct holder_wait *wait =
        holder_history_find_wait(&holder->history, sighting->holder_slices);
    if (wait) {
        hold.stack = wait->stack;
        hold.syscall = wait->syscall; /* which sees through restart_syscall */
        hold.is_estimate = false;
        return hold;
    }
    /* A stop that came late looks like a fault, but no poll takes it for a wait. */
    if (hold.state == SPR_HOLDER_WAITING && !hold.syscall) {
        holder_history_complete(&holder->history, &hold, sighting->time_ns);
        if (!hold.stack && holder->history.samples.count)
            hold.state = SPR_HOLDER_RUNNING;
    }
    /* The holder's sample from the same round of polls may end just before the sighting. If the
     * hold has lasted since the last round, a sample from in between is surely inside it. */
    bool has_run_since = hold.state == SPR_HOLDER_RUNNING && !hold.is_estimate;
    uint64_t back_ns = has_run_since ? log->period_ns : log->period_ns / 3;
    holder_history_complete(&holder->history, &hold, saturating_sub(sighting->time_ns, back_ns));
    return hold;
}

static uint32_t hold_id(struct lock_log *log, const struct sighting *sighting)
{
    struct spr_record record = {SPR_HOLD, .hold = completed_hold(log, sighting)};
    return spr_build(&log->builder, &record, NULL);
}

/* Those that were seen before a time are written, and added up where they are alike. */
static void write_pieces(struct lock_log *log, uint64_t before_ns)
{
    struct intern_table keys = {0};
    VEC(struct spr_lock_wait) sums = {0};
    size_t kept = 0;
    vec_each(piece, &log->pieces) {
        if (piece->sighting.time_ns >= before_ns) {
            log->pieces.items[kept++] = *piece;
            continue;
        }
        struct spr_lock_wait key = {.thread = piece->sighting.thread,
                                    .stack = piece->sighting.stack,
                                    .hold = hold_id(log, &piece->sighting)};
        uint32_t number = intern(&keys, &key, sizeof key, NULL);
        vec_extend(&sums, number);
        struct spr_lock_wait *sum = &sums.items[number - 1];
        if (!sum->weight_ns)
            *sum = key;
        uint64_t start_ns = sum->weight_ns ? sum->time_ns - sum->span_ns : NEVER;
        sum->time_ns = max_u64(sum->time_ns, piece->end_ns);
        sum->span_ns = sum->time_ns - min_u64(start_ns, piece->start_ns);
        sum->weight_ns += piece->end_ns - piece->start_ns;
    }
    log->pieces.count = kept;
    vec_each(sum, &sums)
        spr_write(log->builder.writer, &(struct spr_record){SPR_LOCK_WAIT, .lock_wait = *sum});
    vec_deinit(&sums);
    intern_deinit(&keys);
}

static void forget_before(struct thread_log *thread, uint64_t time_ns)
{
    size_t count = 0;
    while (count < thread->sightings.count && thread->sightings.items[count].time_ns < time_ns)
        count++;
    drop_sightings(thread, count);
    holder_history_forget(&thread->history, time_ns);
    if (thread->held_ns < time_ns)
        thread->held_ns = 0;
}

static void remove_thread_log(struct lock_log *log, size_t index)
{
    struct thread_log *thread = thread_log_of(log, log->thread_ids.items[index]);
    map_remove(&log->by_id, log->thread_ids.items[index]);
    vec_swap_remove(&log->thread_ids, index);
    vec_deinit(&thread->sightings);
    holder_history_deinit(&thread->history);
    free(thread);
}

void lock_log_flush(struct lock_log *log, uint64_t now_ns)
{
    uint64_t delay_ns = SAMPLE_DELAY_NS + 2 * log->period_ns;
    uint64_t complete_ns = saturating_sub(now_ns, delay_ns);
    vec_each(id, &log->thread_ids) {
        struct thread_log *waiter = thread_log_of(log, *id);
        const struct piece *growing = &waiter->growing;
        if (growing->end_ns < complete_ns || growing->end_ns - growing->start_ns > LONGEST_PIECE_NS)
            end_growing(log, waiter);
    }
    write_pieces(log, complete_ns);
    uint64_t kept_from_ns = saturating_sub(now_ns, 3 * delay_ns);
    for (size_t i = log->thread_ids.count; i-- > 0;) {
        struct thread_log *thread = thread_log_of(log, log->thread_ids.items[i]);
        forget_before(thread, kept_from_ns);
        if (!thread->sightings.count && !thread->growing.end_ns && !thread->held_ns)
            remove_thread_log(log, i);
    }
}

void lock_log_destroy(struct lock_log *log)
{
    if (!log)
        return;
    lock_log_flush(log, NEVER);
    spr_builder_deinit(&log->builder);
    map_deinit(&log->by_id);
    vec_deinit(&log->thread_ids);
    vec_deinit(&log->pieces);
    free(log);
}
