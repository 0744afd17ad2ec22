/* Sums a view's events, calls, ranks and locks into tables. Their strings belong to the profile, or
 * to the tables. */
#pragma once

#include "profile/events.h"

/* In the order of the words of --table. */
enum event_table {
    TABLE_CALLS, /* these four are of tracing mode */
    TABLE_PATHS,
    TABLE_THREAD_PATHS,
    TABLE_UNTRACED,
    TABLE_SCOPES, /* every span, by category and name */
    TABLE_IO,     /* these three: spans that have a detail or bytes, by that too */
    TABLE_LOCKS,
    TABLE_TASKS,
    TABLE_EXCEPTIONS,
    TABLE_SIGNALS,
    TABLE_THREAD_STARTS,
    TABLE_INSTANTS,
    TABLE_COUNTERS,
    TABLE_HEAP,
    TABLE_OBJECTS,
    TABLE_LEAKS, /* each object that was never destroyed, and each stack's unfreed heap blocks */
    TABLE_RANKS,
    TABLE_IMBALANCE, /* each function, across the ranks */
    TABLE_HOLDERS,
    TABLE_DEADLOCKS, /* each thread of each cycle */
    TABLE_WAKERS,
    TABLE_SLOWEST,
    EVENT_TABLE_COUNT
};

static inline bool event_table_is_tree(enum event_table table)
{
    return table == TABLE_PATHS || table == TABLE_THREAD_PATHS;
}

/* A waiter or a waker. Where it stands for several threads, it names the one with the most time. */
struct wake_party {
    const char *process, *thread, *function;
    uint64_t pid, tid, threads, stack;
};

struct event_row {
    const char *category, *kind, *name, *detail, *module;
    uint64_t stack, id, pid, tid, line, depth;
    uint64_t count, unfinished;
    uint32_t serial;   /* of a row that sums events: it is unique among all the tables, and not 0 */
    uint64_t total_ns; /* recursion counts once */
    uint64_t self_ns, sum_ns, mean_ns, min_ns, max_ns;
    uint64_t median_ns, p99_ns; /* within 0.4 % */
    uint64_t bytes, peak_bytes, live_count, live_bytes;
    uint64_t at_peak_bytes; /* its part of its process's peak, where `peak_bytes` is its own */
    bool is_estimate;       /* its sums are scaled up from a sample */
    double least, sum, mean, most, last;
    uint64_t last_ns;
    uint64_t wait_ns, mpi_ns;     /* of a rank */
    const char *symbol, *waiters; /* of a lock */
    union {
        struct {
            const char *function, *file, *thread, *state, *syscall;
            const char *brief; /* for people; it says so if the place is a guess */
            uint64_t line, tid, stack, estimated_ns;
        } holder;
        struct {
            struct wake_party waiter, waker;
            const char *syscall;
            bool idle;
            bool
                names_a_holder; /* a thread held the waiter up, and TABLE_HOLDERS does not say so */
        } wake;
        struct {
            const char *function, *state, *text;
            uint64_t ns, thread;
        } hottest;
    };
};

typedef VEC(struct event_row) event_row_list;

/* Is told of each event, with the serials of the rows that it counts in; 0 where it has fewer. */
typedef void event_watcher(void *context, const struct event *event, const uint32_t serials[2]);

/* In each, the row that matters most comes first. */
struct event_tables {
    event_row_list rows[EVENT_TABLE_COUNT];
    string_list texts;
    event_watcher *watch;
    void *watch_context;
    uint32_t last_serial;
};

static inline void event_tables_tell(const struct event_tables *tables, const struct event *event,
                                     const uint32_t serials[2])
{
    if (tables->watch)
        tables->watch(tables->watch_context, event, serials);
}

/* For the CREATE of an object or a heap block. */
static inline void event_row_add_live(struct event_row *row, const struct event *event)
{
    row->peak_bytes = max_u64(row->peak_bytes, row->live_bytes + event_own_size(event));
    row->live_count += max_u64(event->weight, 1);
    row->live_bytes += event->size;
}

/* With no sums yet. */
struct event_row event_row_of(const struct view *view, const struct event *event);

/* The paths and the slowest spans take long to find, and are left empty unless asked for. The
 * second also need samples that are not summed. */
void event_tables_init(struct event_tables *tables, const struct view *view, bool with_paths);
void event_tables_init_watched(struct event_tables *tables, const struct view *view,
                               bool with_paths, event_watcher *watch, void *context);
void event_tables_deinit(struct event_tables *tables);

/* The tables take the text over. */
static inline const char *event_tables_keep(struct event_tables *tables, char *text)
{
    return *vec_push(&tables->texts, text);
}
