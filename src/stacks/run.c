/* Workers only read the rules and frames that are known, and leave the rest to the caller. */
#include "stacks/run.h"

#include <stdatomic.h>

#include "base/numbers.h"
#include "stacks/thread_walk.h"
#include "stacks/workers.h"

enum {
    LEAST_SAMPLES_PER_WORKER = 128, /* fewer are walked before it has woken */
    MOST_WORKERS = 8,               /* more would only wait for the caller to take their walks */
    NO_SAMPLE = 0,                  /* as a successor, which the first sample is of none */
};

struct worker {
    struct unwinder *unwinder;
    struct walk walk;
    /* Of all its finished walks: */
    VEC(uint64_t) addresses;
    VEC(uint32_t) frame_ids;
    char gap[128]; /* keeps two workers off one cache line */
};

struct finished_walk {
    const struct worker *worker; /* NULL if there is no walk */
    size_t first_address, address_count;
    size_t first_frame, frame_count;
    enum walk_end end;
    uint64_t last_sp, wanted;
};

struct run {
    const struct stacks *stacks;
    const struct raw_sample *samples;
    VEC(struct finished_walk) walks; /* one for each sample, or none at all */
    size_t taken;

    /* Each thread's samples form a chain, and a worker claims a chain at a time. */
    VEC(size_t) chain_heads, successors;
    atomic_size_t chains_claimed;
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
    vec_deinit(&run->walks);
    vec_deinit(&run->chain_heads);
    vec_deinit(&run->successors);
    free(run);
}

static void link_chains(struct run *run, size_t count)
{
    run->chain_heads.count = run->successors.count = 0;
    vec_extend(&run->successors, count);
    struct map ends = {0}; /* for each thread, the index past its latest sample */
    for (size_t i = 0; i < count; i++) {
        if (run->samples[i].contents != RAW_USER_STACK)
            continue;
        uint64_t key = (uintptr_t)run->samples[i].thread;
        size_t end = map_get(&ends, key).number;
        if (end)
            run->successors.items[end - 1] = i;
        else
            vec_push(&run->chain_heads, i);
        map_put_number(&ends, key, i + 1);
    }
    map_deinit(&ends);
}

static const uint64_t *addresses_of(const struct finished_walk *finished)
{
    return finished->worker->addresses.items + finished->first_address;
}

/* How many of the innermost frames stacks_keep will need, after the thread's walk before. */
static size_t count_new_frames(const struct walk *walk, const struct finished_walk *before)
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

static struct finished_walk finish_walk(const struct stacks *stacks, struct worker *worker,
                                        const struct process *process,
                                        const struct finished_walk *before)
{
    const struct walk *walk = &worker->walk;
    struct finished_walk finished = {.worker = worker,
                                     .first_address = worker->addresses.count,
                                     .address_count = walk->addresses.count,
                                     .first_frame = worker->frame_ids.count,
                                     .frame_count = count_new_frames(walk, before),
                                     .end = walk->end,
                                     .last_sp = walk->last_sp,
                                     .wanted = walk->wanted};
    vec_append(&worker->addresses, walk->addresses.items, walk->addresses.count);
    for (size_t i = 0; i < finished.frame_count; i++)
        vec_push(&worker->frame_ids, stacks_find_frame(stacks, process, walk->addresses.items[i]));
    return finished;
}

static void walk_chain(struct run *run, struct worker *worker, size_t index)
{
    const struct finished_walk *before = NULL;
    do {
        const struct raw_sample *sample = &run->samples[index];
        if (thread_walk(run->stacks, worker->unwinder, sample, true, &worker->walk)) {
            run->walks.items[index] =
                finish_walk(run->stacks, worker, sample->thread->process, before);
            before = &run->walks.items[index];
        }
        index = run->successors.items[index];
    } while (index != NO_SAMPLE);
}

static void walk_chains(void *context, size_t number)
{
    struct run *run = context;
    struct worker *worker = &run->workers[number];
    if (!worker->unwinder)
        worker->unwinder = unwinder_create();
    worker->addresses.count = worker->frame_ids.count = 0;
    size_t chain;
    while ((chain = atomic_fetch_add(&run->chains_claimed, 1)) < run->chain_heads.count)
        walk_chain(run, worker, run->chain_heads.items[chain]);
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
        stacks->run->walks.count = 0;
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
    link_chains(run, count);
    worker_count = min_u64(worker_count, run->chain_heads.count);
    if (worker_count < 2)
        return;
    vec_extend(&run->walks, count);
    atomic_store(&run->chains_claimed, 0);
    workers_run(run->pool, worker_count - 1, stacks->cpus, walk_chains, run);
}

bool run_take_walk(struct stacks *stacks, const struct raw_sample *sample)
{
    struct run *run = stacks->run;
    if (!run)
        return false;
    size_t index = ((uintptr_t)sample - (uintptr_t)run->samples) / sizeof *sample;
    if (index < run->taken || index >= run->walks.count)
        return false;
    run->taken = index + 1;
    const struct finished_walk *finished = &run->walks.items[index];
    if (!finished->worker)
        return false;
    struct walk *walk = &stacks->walk;
    walk->addresses.count = stacks->frame_ids.count = 0;
    vec_append(&walk->addresses, addresses_of(finished), finished->address_count);
    vec_append(&stacks->frame_ids, finished->worker->frame_ids.items + finished->first_frame,
               finished->frame_count);
    walk->end = finished->end;
    walk->last_sp = finished->last_sp;
    walk->wanted = finished->wanted;
    return true;
}
