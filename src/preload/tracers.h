/* Gives each thread a table for its calls. A thread that has ended leaves its table to the next. */
#pragma once

#include <sys/types.h>

#include "arch/ticks.h"
#include "base/clock.h"
#include "runtime/uplink.h"
#include "wire/calls.h"
#include "wire/ring.h"

enum {
    /* A signal handler that interrupts a hook sums its calls in a table of its own. */
    TRACER_LEVELS = 4,
    MAX_HOOKED_MODULES = 1024,
};

struct tracer {
    struct call_table *table;
    struct call_node *top; /* the innermost open call, or the thread's root */
    uint32_t pathless;     /* the node */
    /* While the table is full: where the outermost call with no path began, and how many with hooks
     * of their own are open. */
    uint64_t pathless_sp, pathless_depth;
    uint64_t landed_sp; /* where the last exception or longjmp arrived */
    uint64_t hook_sp;   /* where the hook that is at work was called from */
    uint64_t retry_ns;
    pid_t tid;
    bool cannot_grow;
    bool is_spare; /* the thread is ending, and has offered its table */
};

struct tracers {
    uint32_t level; /* the number of hooks at work */
    struct tracer levels[TRACER_LEVELS];
};

/* A module that calls the hooks itself. */
struct hooked_module {
    _Atomic uint64_t start, size;
    uint64_t key_offset;
    const uint8_t *bitmap;
};

struct hook_cost {
    uint64_t inside;  /* the part that falls between a call's two clock readings */
    uint64_t outside; /* and the rest */
};

struct tracing {
    /* In a page that any fork clears, so that a child never writes to its parent's tables. */
    volatile bool *is_on;
    struct hook_cost costs[2]; /* by enum call_kind */
    uint64_t ignored_cost;     /* of one hook, for a function that is not traced */
    _Atomic size_t module_count;
    struct hooked_module modules[MAX_HOOKED_MODULES];
};

extern HIDDEN struct tracing tracing;
extern HIDDEN INITIAL_TLS struct tracers tracers;

/* The time, in the table's units. */
ALWAYS_INLINE uint64_t table_time(const struct call_table *table)
{
    return LIKELY(table->uses_ticks) ? arch_ticks() : clock_now_ns();
}

/* The number below which nodes are for paths. */
ALWAYS_INLINE uint32_t table_path_limit(const struct call_table *table)
{
    return table->room - table->room / CALL_SPARE_SHARE;
}

ALWAYS_INLINE bool table_is_full(const struct call_table *table)
{
    return RELAXED(table->count) + 1 >= table_path_limit(table);
}

/* For a call that has no table to be counted in. */
ALWAYS_INLINE void tracing_count_loss(void)
{
    if (uplink.board)
        uplink.board->lost_calls++;
}

/* Turns tracing on, unless there is no memory for that. */
void tracers_start(void);

struct long_call {
    uint64_t key, start, end;
};

/* The rest are to be called aside. The first leaves the tracer with no table if sprof gives none.
 */
void tracer_open(void *tracer);
void tracer_grow(void *tracer);

/* For the calling thread, before it loses the means to get any. */
void tracer_make_ample_room(void *unused);

void tracer_send_long_call(void *call);
