/* Workers only read the rules and frames that are known, and leave the rest to the caller. */
#include "stacks/run.h"

#include <stdatomic.h>

#include "base/numbers.h"
#include "stacks/thread_walk.h"
#include "stacks/workers.h"

enum {
    LEAST_SAMPLES_PER_WORKER = 128, /* fewer do not pay for waking it */
    MOST_WORKERS = 8,               /* more would only wait for the caller to take their walks */
};

struct worker {
    struct unwinder *unwinder;
    struct walk walk;
    /* Of all its finished walks: */
    VEC(uint64_t) addresses;
    VEC(uint32_t) frame_ids;
    char gap[128]; /* keeps two workers off one cache line */
};

/* The walk of one sample. */
struct job {
    const struct raw_sample *sample;
    const struct worker *worker; /* that has finished it, and set the rest; or NULL */
    size_t first_address, address_count;
    size_t first_frame, frame_count;
    enum walk_end end;
    uint64_t last_sp, wanted;
};

/* The places of one thread's samples. */
struct share {
    size_t start, end;
};

struct run {
    const struct stacks *stacks;
    const struct raw_sample *samples;
    size_t count, taken; /* the count is 0 unless workers have walked them */

    /* The samples are sorted by thread, so that no two workers write side by side. */
    VEC(size_t) places;   /* for each sample */
    VEC(struct job) jobs; /* for each place */
    VEC(struct share) shares;
    atomic_size_t shares_claimed;
    struct workers *pool;
    struct worker workers[MOST_WORKERS];
};

void run_destroy(struct run *run)
{
    if (!run)
        return;
    workers_destroy(run->pool);
    for (struct worker *worker = run->workers; worker < run->workers + MOST_WORKERS; worker++) {
        if (worker->unwinder)
            unwinder_destroy(worker->unwinder);
        vec_deinit(&worker->walk.addresses);
        vec_deinit(&worker->addresses);
        vec_deinit(&worker->frame_ids);
    }
    vec_deinit(&run->jobs);
    vec_deinit(&run->places);
    vec_deinit(&run->shares);
    free(run);
}

static void sort_by_thread(struct run *run, size_t count)
{
    run->places.count = run->jobs.count = run->shares.count = 0;
    vec_extend(&run->places, count);
    vec_extend(&run->jobs, count);
    struct map numbers = {0};
    for (size_t i = 0; i < count; i++) {
        size_t number = intern_u64(&numbers, (uintptr_t)run->samples[i].thread);
        vec_extend(&run->shares, number);
        run->shares.items[number - 1].end++;
    }
    size_t start = 0;
    vec_each(share, &run->shares) {
        size_t size = share->end;
        *share = (struct share){start, start};
        start += size;
    }
    for (size_t i = 0; i < count; i++) {
        size_t number = intern_u64(&numbers, (uintptr_t)run->samples[i].thread);
        size_t place = run->shares.items[number - 1].end++;
        run->places.items[i] = place;
        run->jobs.items[place].sample = &run->samples[i];
    }
    map_deinit(&numbers);
}

static const uint64_t *addresses_of(const struct job *job)
{
    return job->worker->addresses.items + job->first_address;
}

/* How many of the innermost frames stacks_keep will need, after the thread's walk before. */
static size_t count_new_frames(const struct walk *walk, const struct job *before)
{
    size_t count = walk->addresses.count;
    size_t count_before = before ? before->address_count : 0;
    while (count > 1 && count_before > 1 &&
           walk->addresses.items[count - 1] == addresses_of(before)[count_before - 1]) {
        count--;
        count_before--;
    }
    return count;
}

static void do_job(const struct stacks *stacks, struct worker *worker, struct job *job,
                   const struct job *before)
{
    const struct raw_sample *sample = job->sample;
    struct walk *walk = &worker->walk;
    if (sample->contents != RAW_USER_STACK || sample->interpreted ||
        !thread_walk(stacks, worker->unwinder, sample, true, walk))
        return;
    *job = (struct job){.sample = sample,
                        .worker = worker,
                        .first_address = worker->addresses.count,
                        .address_count = walk->addresses.count,
                        .first_frame = worker->frame_ids.count,
                        .frame_count = count_new_frames(walk, before),
                        .end = walk->end,
                        .last_sp = walk->last_sp,
                        .wanted = walk->wanted};
    vec_append(&worker->addresses, walk->addresses.items, walk->addresses.count);
    for (size_t i = 0; i < job->frame_count; i++)
        vec_push(&worker->frame_ids,
                 stacks_find_frame(stacks, sample->thread->process, walk->addresses.items[i]));
}

static void do_share(struct run *run, struct worker *worker, struct share share)
{
    struct job *jobs = run->jobs.items;
    for (size_t place = share.start; place < share.end; place++)
        do_job(run->stacks, worker, &jobs[place], place > share.start ? &jobs[place - 1] : NULL);
}

static void do_shares(void *context, size_t number)
{
    struct run *run = context;
    struct worker *worker = &run->workers[number];
    if (!worker->unwinder)
        worker->unwinder = unwinder_create();
    worker->addresses.count = worker->frame_ids.count = 0;
    size_t share;
    while ((share = atomic_fetch_add(&run->shares_claimed, 1)) < run->shares.count)
        do_share(run, worker, run->shares.items[share]);
}

/* The caller is one of them. */
static size_t count_workers(const struct stacks *stacks, size_t sample_count)
{
    size_t count = min_u64(sample_count / LEAST_SAMPLES_PER_WORKER, MOST_WORKERS);
    /* Mappings from /proc can change at any walk. */
    if (count < 2 || !stacks->cpus || stacks->uses_ptrace_alone)
        return 1;
    return min_u64(count, (size_t)CPU_COUNT(stacks->cpus));
}

void stacks_unwind_ahead(struct stacks *stacks, const struct raw_sample *samples, size_t count)
{
    if (stacks->run)
        stacks->run->count = 0;
    size_t worker_count = count_workers(stacks, count);
    if (worker_count < 2)
        return;
    if (!stacks->run) {
        stacks->run = ecalloc(1, sizeof *stacks->run);
        stacks->run->pool = workers_create();
    }
    struct run *run = stacks->run;
    run->stacks = stacks;
    run->samples = samples;
    run->taken = 0;
    sort_by_thread(run, count);
    worker_count = min_u64(worker_count, run->shares.count);
    if (worker_count < 2)
        return;
    run->count = count;
    atomic_store(&run->shares_claimed, 0);
    workers_run(run->pool, worker_count - 1, stacks->cpus, do_shares, run);
}

bool run_take_walk(struct stacks *stacks, const struct raw_sample *sample)
{
    struct run *run = stacks->run;
    if (!run)
        return false;
    size_t index = ((uintptr_t)sample - (uintptr_t)run->samples) / sizeof *sample;
    if (index < run->taken || index >= run->count)
        return false;
    run->taken = index + 1;
    const struct job *job = &run->jobs.items[run->places.items[index]];
    if (!job->worker)
        return false;
    struct walk *walk = &stacks->walk;
    walk->addresses.count = stacks->frame_ids.count = 0;
    vec_append(&walk->addresses, addresses_of(job), job->address_count);
    vec_append(&stacks->frame_ids, job->worker->frame_ids.items + job->first_frame,
               job->frame_count);
    walk->end = job->end;
    walk->last_sp = job->last_sp;
    walk->wanted = job->wanted;
    return true;
}
