/* Workers only read the rules that are known. A walk that needs more is left for stacks_unwind. */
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
    VEC(uint64_t) addresses; /* of all its finished walks */
    char gap[128];           /* keeps two workers off one cache line */
};

struct finished_walk {
    const struct worker *worker; /* NULL if there is no walk */
    size_t first_address, address_count;
    enum walk_end end;
    uint64_t last_sp, wanted;
};

struct run {
    const struct stacks *stacks;
    const struct raw_sample *samples;
    size_t count, taken;
    VEC(struct finished_walk) walks; /* one for each sample, or none at all */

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
    if (run->pool)
        workers_destroy(run->pool);
    for (struct worker *worker = run->workers; worker < run->workers + MOST_WORKERS; worker++) {
        if (worker->unwinder)
            unwinder_destroy(worker->unwinder);
        vec_deinit(&worker->walk.addresses);
        vec_deinit(&worker->addresses);
    }
    vec_deinit(&run->walks);
    vec_deinit(&run->chain_heads);
    vec_deinit(&run->successors);
    free(run);
}

static void link_chains(struct run *run)
{
    run->chain_heads.count = run->successors.count = 0;
    vec_extend(&run->successors, run->count);
    struct map ends = {0}; /* for each thread, the index past its latest sample */
    for (size_t i = 0; i < run->count; i++) {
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

static void walk_one(struct run *run, struct worker *worker, size_t index)
{
    struct walk *walk = &worker->walk;
    if (!thread_walk(run->stacks, worker->unwinder, &run->samples[index], true, walk))
        return;
    run->walks.items[index] = (struct finished_walk){.worker = worker,
                                                     .first_address = worker->addresses.count,
                                                     .address_count = walk->addresses.count,
                                                     .end = walk->end,
                                                     .last_sp = walk->last_sp,
                                                     .wanted = walk->wanted};
    vec_append(&worker->addresses, walk->addresses.items, walk->addresses.count);
}

static void walk_chain(struct run *run, struct worker *worker, size_t index)
{
    do {
        size_t successor = run->successors.items[index];
        if (successor != NO_SAMPLE)
            thread_walk_prefetch(&run->samples[successor]);
        walk_one(run, worker, index);
        index = successor;
    } while (index != NO_SAMPLE);
}

static void walk_chains(void *context, size_t number)
{
    struct run *run = context;
    struct worker *worker = &run->workers[number];
    if (!worker->unwinder)
        worker->unwinder = unwinder_create();
    worker->addresses.count = 0;
    size_t chain;
    while ((chain = atomic_fetch_add(&run->chains_claimed, 1)) < run->chain_heads.count)
        walk_chain(run, worker, run->chain_heads.items[chain]);
}

static void walk_in_parallel(struct run *run, const cpu_set_t *cpus)
{
    size_t count = min_u64(run->count / LEAST_SAMPLES_PER_WORKER, MOST_WORKERS);
    if (count > 1)
        count = min_u64(count, (size_t)CPU_COUNT(cpus));
    if (count < 2)
        return;
    link_chains(run);
    count = min_u64(count, run->chain_heads.count);
    if (count < 2)
        return;
    if (!run->pool)
        run->pool = workers_create();
    vec_extend(&run->walks, run->count);
    atomic_store(&run->chains_claimed, 0);
    workers_run(run->pool, count - 1, cpus, walk_chains, run);
}

void stacks_unwind_ahead(struct stacks *stacks, const struct raw_sample *samples, size_t count)
{
    if (!stacks->run)
        stacks->run = ecalloc(1, sizeof *stacks->run);
    struct run *run = stacks->run;
    run->stacks = stacks;
    run->samples = samples;
    run->count = count;
    run->taken = run->walks.count = 0;
    /* Mappings from /proc can change at any walk. */
    if (stacks->cpus && !stacks->uses_ptrace_alone)
        walk_in_parallel(run, stacks->cpus);
}

/* NULL if no worker has finished it. */
static const struct finished_walk *finished_walk_of(const struct run *run, size_t index)
{
    return index < run->walks.count && run->walks.items[index].worker ? &run->walks.items[index]
                                                                      : NULL;
}

static const uint64_t *addresses_of(const struct finished_walk *finished)
{
    return finished->worker->addresses.items + finished->first_address;
}

bool run_take_walk(struct run *run, const struct raw_sample *sample, struct walk *walk)
{
    if (!run)
        return false;
    size_t index = ((uintptr_t)sample - (uintptr_t)run->samples) / sizeof *sample;
    if (index < run->taken || index >= run->count)
        return false;
    run->taken = index + 1;
    if (run->taken < run->count && !finished_walk_of(run, run->taken))
        thread_walk_prefetch(&run->samples[run->taken]);
    const struct finished_walk *finished = finished_walk_of(run, index);
    if (!finished)
        return false;
    walk->addresses.count = 0;
    vec_append(&walk->addresses, addresses_of(finished), finished->address_count);
    walk->end = finished->end;
    walk->last_sp = finished->last_sp;
    walk->wanted = finished->wanted;
    return true;
}
