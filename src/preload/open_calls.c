#include "preload/open_calls.h"

#include <signal.h>

#include "preload/aside.h"
#include "runtime/uplink.h"

enum {
    /* Further than this from a frame, the thread is taken to be on another stack. */
    SAME_STACK_BYTES = 8 << 20,
    /* A frame this close above the target of a jump is on the same stack for certain. */
    NEARBY_BYTES = 8 << 10,
};

__thread struct tracers tracers;

void open_table(struct tracer *tracer)
{
    bool may_try = uplink_is_cut() || !tracer->retry_ns || clock_now_ns() >= tracer->retry_ns;
    if (may_try)
        aside_call_saving(tracer_open, tracer);
    if (!tracer->table)
        tracing_count_loss();
}

/* The time of these two is taken off like that of the hooks. */
void send_long_call(struct call_table *table, const struct call_node *node, uint64_t now)
{
    uint64_t start = table_time(table);
    struct long_call call = {.key = node->key, .start = node->entered, .end = now};
    if (!aside_call_saving(tracer_send_long_call, &call) && uplink.board)
        uplink.board->lost_events++;
    table->overhead += table_time(table) - start;
}

/* The table may move. */
static COLD void grow_table(struct tracer *tracer)
{
    uint64_t start = table_time(tracer->table);
    if (!aside_call_saving(tracer_grow, tracer))
        tracer->cannot_grow = true;
    tracer->table->overhead += table_time(tracer->table) - start;
}

void close_through(struct tracer *tracer, const struct call_node *outermost, uint64_t now)
{
    struct call_table *table = tracer->table;
    uint64_t overhead = table->overhead;
    /* Sending a long call takes time, which the calls around it then take off. */
    while (tracer->top >= outermost && tracer->top->kind != CALL_ROOT)
        close_top(tracer, now + (table->overhead - overhead));
}

static void close_below(struct tracer *tracer, uint64_t sp, uint64_t reach)
{
    const struct call_node *outermost = NULL;
    for (const struct call_node *node = tracer->top;
         node->kind != CALL_ROOT && node->sp < sp && sp - node->sp < reach;
         node = parent_of(tracer, node))
        outermost = node;
    if (outermost)
        close_through(tracer, outermost, table_time(tracer->table));
    if (tracer->pathless_sp < sp)
        tracer->pathless_sp = tracer->pathless_depth = 0;
}

static bool is_on_alternate_stack(struct call_table *table)
{
    if (uplink_is_cut())
        return false;
    uint64_t start = table_time(table);
    stack_t stack;
    stack.ss_flags = 0;
    arch_syscall(SYS_sigaltstack, 0, (long)&stack, 0, 0, 0, 0);
    table->overhead += table_time(table) - start;
    return stack.ss_flags & SS_ONSTACK;
}

void close_left_behind(struct tracer *tracer, uint64_t sp)
{
    if (sp - tracer->top->sp >= SAME_STACK_BYTES || !is_on_alternate_stack(tracer->table))
        close_below(tracer, sp, SAME_STACK_BYTES);
}

void close_circle(struct tracer *tracer, uint64_t key, uint64_t sp)
{
    const struct call_node *node = tracer->top;
    while (node->sp == sp && node->key != key)
        node = parent_of(tracer, node);
    if (node->sp == sp)
        close_through(tracer, node, table_time(tracer->table));
}

ALWAYS_INLINE uint32_t *bucket_of(struct call_table *table, uint32_t parent, uint64_t key)
{
    return &table->buckets[((key + parent) * 0x9e3779b97f4a7c15U + parent) * 0x9e3779b97f4a7c15U >>
                           48];
}

struct call_node *table_add(struct call_table *table, uint32_t parent, uint64_t key,
                            enum call_kind kind, uint32_t limit)
{
    uint32_t number = RELAXED(table->count) + 1;
    if (number >= limit)
        return NULL;
    struct call_node *node = &table->nodes[number];
    uint32_t *bucket = bucket_of(table, parent, key);
    node->key = key;
    node->parent = parent;
    node->kind = (uint8_t)kind;
    node->shortest = INT64_MAX;
    node->next_in_bucket = *bucket;
    atomic_store_explicit(&table->count, number, memory_order_release);
    *bucket = number;
    return node;
}

static struct call_node *find_or_add_child(struct call_table *table, uint32_t parent, uint64_t key,
                                           enum call_kind kind, uint32_t limit)
{
    for (uint32_t at = *bucket_of(table, parent, key); at; at = table->nodes[at].next_in_bucket)
        if (table->nodes[at].key == key && table->nodes[at].parent == parent)
            return &table->nodes[at];
    /* A new node may cost a page fault. */
    uint64_t start = table_time(table);
    struct call_node *node = table_add(table, parent, key, kind, limit);
    table->overhead += table_time(table) - start;
    return node;
}

void count_pathless(struct tracer *tracer, uint64_t key, enum call_kind kind)
{
    struct call_table *table = tracer->table;
    table->overhead += tracing.costs[kind].outside;
    if (RELAXED(table->state) != RING_RECORDING)
        return;
    if (!tracer->pathless && table_add(table, 0, 0, CALL_PATHLESS, table->room)) {
        tracer->pathless = RELAXED(table->count);
        table->nodes[tracer->pathless].key = (uint64_t)tracer->tid;
    }
    struct call_node *node =
        tracer->pathless ? find_or_add_child(table, tracer->pathless, key, kind, table->room)
                         : NULL;
    if (node)
        node->calls++;
    else
        table->lost++;
}

struct call_node *find_child(struct tracer *tracer, uint64_t key, enum call_kind kind)
{
    if (UNLIKELY(table_is_full(tracer->table)) && !tracer->cannot_grow)
        grow_table(tracer);
    struct call_table *table = tracer->table;
    struct call_node *node = find_or_add_child(table, (uint32_t)(tracer->top - table->nodes), key,
                                               kind, table_path_limit(table));
    tracer->top->recent_child = node ? (uint32_t)(node - table->nodes) : 0;
    return node;
}

void hooks_unwind_to(uint64_t sp)
{
    /* A handler that jumps out never returns to the hook that it interrupted. */
    while (tracers.level && tracers.levels[tracers.level - 1].hook_sp < sp) {
        struct tracer *handlers = tracer_claim(tracers.level, sp, false);
        if (handlers) {
            close_below(handlers, UINT64_MAX, UINT64_MAX);
            tracer_release(tracers.level - 1);
        }
        tracers.level--;
    }
    struct tracer *tracer = tracer_claim(tracers.level, sp, false);
    if (!tracer)
        return;
    /* Frames of a handler's own stack may lie above the target, and hide those below it. */
    const struct call_node *outermost = NULL;
    for (const struct call_node *node = tracer->top; node->kind != CALL_ROOT;
         node = parent_of(tracer, node)) {
        if (node->sp < sp)
            outermost = node;
        else if (outermost || node->sp - sp < NEARBY_BYTES)
            break;
    }
    if (outermost)
        close_through(tracer, outermost, table_time(tracer->table));
    close_below(tracer, sp, UINT64_MAX);
    tracer->landed_sp = sp;
    tracer_release(tracers.level - 1);
}
