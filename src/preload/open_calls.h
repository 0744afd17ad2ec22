/* A thread's open calls, which both kinds of hook enter and end. The usual steps are inline. */
#pragma once

#include "preload/hooks.h"
#include "preload/tracers.h"
#include "runtime/thread_state.h"

#define COLD __attribute__((noinline, cold))

HIDDEN COLD void open_table(struct tracer *tracer);
HIDDEN COLD void send_long_call(struct call_table *table, const struct call_node *node,
                                uint64_t now);

/* The node for a call from the innermost open one; NULL if there is no room. The table may move. */
HIDDEN struct call_node *find_child(struct tracer *tracer, uint64_t key, enum call_kind kind);

/* For a call that has no node on its path. */
HIDDEN COLD void count_pathless(struct tracer *tracer, uint64_t key, enum call_kind kind);

/* Ends every call from the innermost out to `outermost`. */
HIDDEN COLD void close_through(struct tracer *tracer, const struct call_node *outermost,
                               uint64_t now);

/* A new call lies above open ones, so those were left, as by an exception; unless this is a signal
 * handler on a stack of its own. */
HIDDEN COLD void close_left_behind(struct tracer *tracer, uint64_t sp);

/* A tail call counts as made by the function that jumped. Functions may jump in a circle for ever,
 * so one that comes round again ends its earlier call. */
HIDDEN COLD void close_circle(struct tracer *tracer, uint64_t key, uint64_t sp);

ALWAYS_INLINE void tracer_release(uint32_t level)
{
    atomic_signal_fence(memory_order_seq_cst);
    tracers.level = level;
}

/* NULL if this call is not to be seen. Only an entry opens a table. */
ALWAYS_INLINE struct tracer *tracer_claim(uint32_t level, uint64_t sp, bool is_entry)
{
    if (UNLIKELY(!*tracing.is_on || this_thread.quiet))
        return NULL;
    if (UNLIKELY(level == TRACER_LEVELS)) {
        if (is_entry)
            tracing_count_loss();
        return NULL;
    }
    struct tracer *tracer = &tracers.levels[level];
    tracers.level = level + 1;
    atomic_signal_fence(memory_order_seq_cst);
    tracer->hook_sp = sp;
    if (UNLIKELY(!tracer->table) && is_entry)
        open_table(tracer);
    if (LIKELY(tracer->table && RELAXED(tracer->table->state) != RING_CLOSED))
        return tracer;
    tracer_release(level);
    return NULL;
}

/* Gives whether the call was counted. */
ALWAYS_INLINE bool sum_top(struct tracer *tracer, uint64_t now)
{
    struct call_table *table = tracer->table;
    struct call_node *node = tracer->top;
    struct call_node *parent = &table->nodes[node->parent];
    table->overhead += tracing.costs[node->kind & 1].inside;
    int64_t time = (int64_t)(now - node->entered - (table->overhead - node->overhead_then));
    tracer->top = parent;
    parent->inner += time;
    if (UNLIKELY(!node->is_counted))
        return false;
    node->is_counted = false;
    node->total += time;
    node->self += time - node->inner;
    node->shortest = time < node->shortest ? time : node->shortest;
    node->longest = time > node->longest ? time : node->longest;
    return true;
}

ALWAYS_INLINE void close_top(struct tracer *tracer, uint64_t now)
{
    struct call_table *table = tracer->table;
    const struct call_node *node = tracer->top;
    bool was_counted = sum_top(tracer, now);
    if (was_counted && UNLIKELY(now - node->entered >= table->long_call))
        send_long_call(table, node, now);
}

ALWAYS_INLINE struct call_node *parent_of(const struct tracer *tracer, const struct call_node *node)
{
    return &tracer->table->nodes[node->parent];
}

ALWAYS_INLINE void open_call(struct tracer *tracer, struct call_node *node, uint64_t sp,
                             enum call_kind kind, bool is_recording, bool uses_ticks)
{
    node->calls += is_recording;
    node->sp = sp;
    node->inner = 0;
    tracer->table->overhead += tracing.costs[kind].outside;
    node->overhead_then = tracer->table->overhead;
    tracer->top = node;
    node->entered = LIKELY(uses_ticks) ? arch_ticks() : clock_now_ns();
    node->is_counted = is_recording;
}

ALWAYS_INLINE struct call_node *child_for(struct tracer *tracer, uint64_t key, enum call_kind kind)
{
    if (UNLIKELY(tracer->pathless_sp))
        return NULL;
    struct call_node *node = &tracer->table->nodes[tracer->top->recent_child];
    return LIKELY(node->key == key) ? node : find_child(tracer, key, kind);
}

ALWAYS_INLINE void enter(struct tracer *tracer, uint64_t key, uint64_t sp, enum call_kind kind)
{
    struct call_node *node = child_for(tracer, key, kind);
    const struct call_table *table = tracer->table;
    if (UNLIKELY(!node)) {
        if (!tracer->pathless_sp)
            tracer->pathless_sp = sp;
        tracer->pathless_depth += kind == CALL_INSTRUMENTED;
        count_pathless(tracer, key, kind);
        return;
    }
    open_call(tracer, node, sp, kind, RELAXED(table->state) == RING_RECORDING, table->uses_ticks);
}
