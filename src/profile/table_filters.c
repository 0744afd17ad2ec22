#include "profile/table_filters.h"

#include "base/clock.h"

/* What a table must have for a filter to act on it. */
enum trait {
    THREADS = 1,
    TIMES = 2,
    STACKS = 4,
    FRAMES = 8,   /* it shows functions */
    LINES = 16,   /* and places inside them */
    SAMPLES = 32, /* it is made from them */
    HEAP = 64,

    OF_CALLS = THREADS | STACKS | FRAMES,
    OF_EVENTS = THREADS | TIMES,
    OF_PLACED_EVENTS = OF_EVENTS | STACKS | FRAMES | LINES,
    OF_SAMPLES = OF_PLACED_EVENTS | SAMPLES,
};

static const unsigned traits[EVENT_TABLE_COUNT] = {
    [TABLE_CALLS] = OF_CALLS,
    [TABLE_PATHS] = OF_CALLS,
    [TABLE_THREAD_PATHS] = OF_CALLS,
    [TABLE_UNTRACED] = 0,
    [TABLE_SCOPES] = OF_EVENTS,
    [TABLE_IO] = OF_EVENTS | STACKS,
    [TABLE_LOCKS] = OF_PLACED_EVENTS,
    [TABLE_TASKS] = OF_EVENTS | STACKS,
    [TABLE_EXCEPTIONS] = OF_PLACED_EVENTS,
    [TABLE_SIGNALS] = OF_PLACED_EVENTS,
    [TABLE_THREAD_STARTS] = OF_PLACED_EVENTS,
    [TABLE_INSTANTS] = OF_PLACED_EVENTS,
    [TABLE_COUNTERS] = OF_EVENTS,
    [TABLE_HEAP] = OF_PLACED_EVENTS | HEAP,
    [TABLE_OBJECTS] = OF_PLACED_EVENTS,
    [TABLE_LEAKS] = OF_PLACED_EVENTS,
    [TABLE_RANKS] = OF_SAMPLES,
    [TABLE_IMBALANCE] = OF_SAMPLES,
    [TABLE_HOLDERS] = OF_SAMPLES,
    [TABLE_DEADLOCKS] = OF_PLACED_EVENTS,
    [TABLE_WAKERS] = OF_SAMPLES,
    [TABLE_SLOWEST] = OF_EVENTS | FRAMES | SAMPLES,
};

static const char *reason_for(enum trait lacking)
{
    switch (lacking) {
    case THREADS:
        return "its rows belong to no thread";
    case TIMES:
        return "its rows are for the whole recording";
    case STACKS:
        return "its rows have no call stacks";
    case FRAMES:
        return "it shows no frames of call stacks";
    case LINES:
        return "it shows no lines";
    case SAMPLES:
        return "it is not made from samples of time";
    default:
        return "only `--table heap` has the four values of allocations";
    }
}

static struct unfit_filter find_unfit(unsigned table_traits, const struct filter *filter)
{
    const struct {
        const char *option;
        enum trait need;
        bool is_set;
    } filters[] = {
        {"--thread", THREADS, filter->thread},
        {"--process", THREADS, filter->process},
        {"--rank", THREADS, filter->rank},
        {"--from", TIMES, filter->from_ns},
        {"--to", TIMES, filter->to_ns != NEVER},
        {"--scope", TIMES, filter->scope},
        {"--focus", STACKS, filter->focus},
        {"--hide-runtime", FRAMES, filter->hide_runtime},
        {"--methods", FRAMES, filter->methods},
        {"--modules", FRAMES, filter->modules},
        {"--fold-inlines", FRAMES, filter->fold_inlines},
        {"--full-names", FRAMES, filter->full_names},
        {"--level", LINES, filter->level != LEVEL_STATEMENT},
        {"--state", SAMPLES, filter->state != STATE_APART},
        {"--ignore-idle", SAMPLES, filter->ignore_idle},
        {"--kernel", SAMPLES, filter->kernel_frames},
        {"--heap", HEAP, filter->heap != NOT_CHOSEN},
    };
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        if (filters[i].is_set && !(table_traits & filters[i].need))
            return (struct unfit_filter){filters[i].option, reason_for(filters[i].need)};
    return (struct unfit_filter){0};
}

struct unfit_filter table_unfit_filter(enum event_table table, const struct filter *filter)
{
    return find_unfit(traits[table], filter);
}

struct unfit_filter table_unfit_selection(enum event_table table, const struct filter *filter)
{
    return find_unfit(traits[table] | ~(unsigned)(THREADS | TIMES | STACKS), filter);
}
