#include "profile/ranks.h"

#include "base/intern.h"
#include "base/numbers.h"
#include "base/text.h"

/* One function's time in one rank. */
struct share {
    uint32_t function; /* the view's; or, after those, the profile's for a call of MPI's */
    uint32_t rank_row;
    uint64_t ns;
};

struct builder {
    const struct view *view;
    event_row_list *ranks;
    uint32_t *mpi_calls; /* by stack: its outermost function of MPI's, or 0 */
    struct map rank_rows, share_at, busiest_threads;
    VEC(struct share) shares;
};

/* It goes by the stacks as recorded, since a filter may hide MPI. */
static uint32_t *find_mpi_calls(const struct profile *profile)
{
    uint32_t *calls = ecalloc(profile->stacks.count, sizeof *calls);
    for (size_t id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        const struct site *site = &profile->sites.items[profile->frames.items[stack->frame].site];
        while (site->inlined_at)
            site = &profile->sites.items[site->inlined_at];
        struct function function = profile_function(profile, site->function);
        bool is_mpi = text_starts_with(function.name, "MPI_") ||
                      text_starts_with(function.name, "PMPI_") ||
                      text_starts_with(path_name(function.module), "libmpi");
        calls[id] = calls[stack->caller] ?: (is_mpi ? site->function : 0);
    }
    return calls;
}

/* MPI's helper threads, and the scripts around a program, wait from start to end. So a rank's waits
 * are those of its busiest thread. */
static void find_busiest_threads(struct builder *builder)
{
    const struct profile *profile = builder->view->profile;
    AUTO_FREE uint64_t *cpu_ns = ecalloc(profile->threads.count, sizeof *cpu_ns);
    vec_each(sample, &profile->samples)
        if (kind_is_running(sample->kind))
            cpu_ns[sample->thread] += sample->value;
    for (size_t thread = 1; thread < profile->threads.count; thread++) {
        uint64_t rank = profile_process_of(profile, thread)->rank;
        if (builder->view->thread_is_shown.items[thread] &&
            !profile_thread_is_stand_in(profile, thread) &&
            cpu_ns[thread] >= cpu_ns[map_get(&builder->busiest_threads, rank).number])
            map_put_number(&builder->busiest_threads, rank, thread);
    }
}

/* A rank with no time has a row too: it is as unbalanced as can be. */
static void add_ranks(struct builder *builder)
{
    const struct profile *profile = builder->view->profile;
    for (size_t thread = 1; thread < profile->threads.count; thread++) {
        const struct spr_process *process = profile_process_of(profile, thread);
        if (!process->rank || !builder->view->thread_is_shown.items[thread] ||
            map_get(&builder->rank_rows, process->rank).number)
            continue;
        uint64_t host = process->host ? process->host : profile->run.host;
        vec_push(builder->ranks,
                 (struct event_row){.id = process->rank - 1, .name = profile_text(profile, host)});
        map_put_number(&builder->rank_rows, process->rank, builder->ranks->count);
    }
}

static void add_sample(struct builder *builder, const struct profile_sample *sample)
{
    const struct view *view = builder->view;
    uint64_t rank = profile_process_of(view->profile, sample->thread)->rank;
    uint64_t ns = view_span_ns(view, sample);
    if (!rank || !ns || sample->kind == VALUE_RUNNABLE)
        return;
    uint32_t mpi_call = builder->mpi_calls[sample->stack];
    bool is_busiest = sample->thread == map_get(&builder->busiest_threads, rank).number;
    if (sample->kind == VALUE_WAIT && !mpi_call && (!is_busiest || view_is_idle(view, sample)))
        return;
    uint32_t rank_row = (uint32_t)map_get(&builder->rank_rows, rank).number - 1;
    struct event_row *row = &builder->ranks->items[rank_row];
    if (mpi_call)
        row->mpi_ns += ns;
    else if (sample->kind == VALUE_WAIT)
        row->wait_ns += ns;
    else
        row->self_ns += ns;
    uint32_t function = mpi_call ? (uint32_t)view->functions.count + mpi_call
                                 : view->nodes.items[view_node(view, sample)].function;
    uint32_t number = intern_u64(&builder->share_at, map_pair(function, rank_row));
    if (number > builder->shares.count)
        vec_push(&builder->shares, (struct share){.function = function, .rank_row = rank_row});
    builder->shares.items[number - 1].ns += ns;
}

static double ratio(uint64_t ns, uint64_t mean_ns)
{
    return mean_ns ? (double)(uint64_t)((double)ns / (double)mean_ns * 100 + 0.5) / 100 : 1;
}

static int compare_spreads(const void *left, const void *right)
{
    const struct event_row *a = left;
    const struct event_row *b = right;
    return COMPARE(b->total_ns, a->total_ns) ?: strcmp(a->name, b->name);
}

static event_row_list compare_functions(const struct builder *builder)
{
    const struct view *view = builder->view;
    size_t count = view->functions.count + view->profile->functions.count;
    AUTO_FREE struct event_row *sums = ecalloc(count, sizeof *sums);
    vec_each(share, &builder->shares) {
        struct event_row *sum = &sums[share->function];
        sum->min_ns = sum->count ? min_u64(sum->min_ns, share->ns) : share->ns;
        sum->count++;
        sum->sum_ns += share->ns;
        if (share->ns > sum->max_ns) {
            sum->max_ns = share->ns;
            sum->id = builder->ranks->items[share->rank_row].id;
        }
    }
    event_row_list rows = {0};
    for (size_t id = 1; id < count; id++) {
        if (!sums[id].count)
            continue;
        struct event_row *row = vec_push(&rows, sums[id]);
        struct function function =
            id < view->functions.count
                ? view->functions.items[id]
                : profile_function(view->profile, id - view->functions.count);
        row->name = function.name;
        row->module = function.module;
        row->min_ns = row->count < builder->ranks->count ? 0 : row->min_ns;
        row->mean_ns = row->sum_ns / builder->ranks->count;
        row->total_ns = saturating_sub(row->max_ns, row->mean_ns);
        row->mean = ratio(row->max_ns, row->mean_ns);
    }
    vec_sort(&rows, compare_spreads);
    return rows;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct event_row *a = left;
    const struct event_row *b = right;
    return COMPARE(b->self_ns + b->wait_ns, a->self_ns + a->wait_ns) ?: COMPARE(a->id, b->id);
}

void ranks_add_tables(struct event_tables *tables, const struct view *view)
{
    event_row_list *ranks = &tables->rows[TABLE_RANKS];
    struct builder builder = {.view = view, .ranks = ranks};
    if (view->profile->unit.is_time)
        add_ranks(&builder);
    if (!ranks->count)
        return;
    builder.mpi_calls = find_mpi_calls(view->profile);
    find_busiest_threads(&builder);
    vec_each(sample, &view->profile->samples)
        add_sample(&builder, sample);
    if (ranks->count > 1)
        tables->rows[TABLE_IMBALANCE] = compare_functions(&builder);
    uint64_t sum_ns = 0;
    vec_each(row, ranks)
        sum_ns += row->self_ns + row->wait_ns;
    vec_each(row, ranks)
        row->mean = ratio(row->self_ns + row->wait_ns, sum_ns / ranks->count);
    vec_sort(ranks, compare_ranks);
    free(builder.mpi_calls);
    map_deinit(&builder.rank_rows);
    map_deinit(&builder.share_at);
    map_deinit(&builder.busiest_threads);
    vec_deinit(&builder.shares);
}
