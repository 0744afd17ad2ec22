#include "preload/hooks.h"

#include <signal.h>

#include "preload/aside.h"
#include "preload/callers.h"
#include "preload/tracers.h"
#include "runtime/thread_state.h"
#include "runtime/uplink.h"

enum {
    STUB_PROBES = 64,
    FOREIGN_CALLERS_KEPT = 1024,
    /* Further than this from a frame, the thread is taken to be on another stack. */
    SAME_STACK_BYTES = 8 << 20,
    /* A frame this close above the target of a jump is on the same stack for certain. */
    NEARBY_BYTES = 8 << 10,
};

#define COLD static __attribute__((noinline, cold))

__thread struct tracers tracers;

COLD void open_table(struct tracer *tracer)
{
    bool may_try = uplink_is_cut() || !tracer->retry_ns || clock_now_ns() >= tracer->retry_ns;
    if (may_try)
        aside_call_saving(tracer_open, tracer);
    if (!tracer->table)
        tracing_count_loss();
}

/* The time of these two is taken off like that of the hooks. */
COLD void send_long_call(struct call_table *table, const struct call_node *node, uint64_t now)
{
    uint64_t start = table_time(table);
    struct long_call call = {.key = node->key, .start = node->entered, .end = now};
    if (!aside_call_saving(tracer_send_long_call, &call) && uplink.board)
        uplink.board->lost_events++;
    table->overhead += table_time(table) - start;
}

/* The table may move. */
COLD void grow_table(struct tracer *tracer)
{
    uint64_t start = table_time(tracer->table);
    if (!aside_call_saving(tracer_grow, tracer))
        tracer->cannot_grow = true;
    tracer->table->overhead += table_time(tracer->table) - start;
}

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

/* Ends every call from the innermost out to `outermost`. */
COLD void close_through(struct tracer *tracer, const struct call_node *outermost, uint64_t now)
{
    struct call_table *table = tracer->table;
    uint64_t overhead = table->overhead;
    /* Sending a long call takes time, which the calls around it then take off. */
    while (tracer->top >= outermost && tracer->top->kind != CALL_ROOT)
        close_top(tracer, now + (table->overhead - overhead));
}

ALWAYS_INLINE struct call_node *parent_of(const struct tracer *tracer, const struct call_node *node)
{
    return &tracer->table->nodes[node->parent];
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

/* A new call lies above open ones, so those were left, as by an exception; unless this is a signal
 * handler on a stack of its own. */
COLD void close_left_behind(struct tracer *tracer, uint64_t sp)
{
    if (sp - tracer->top->sp >= SAME_STACK_BYTES || !is_on_alternate_stack(tracer->table))
        close_below(tracer, sp, SAME_STACK_BYTES);
}

/* A tail call counts as made by the function that jumped. Functions may jump in a circle for ever,
 * so one that comes round again ends its earlier call. */
COLD void close_circle(struct tracer *tracer, uint64_t key, uint64_t sp)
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

COLD void count_pathless(struct tracer *tracer, uint64_t key, enum call_kind kind)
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

/* The node for a call from the innermost open one; NULL if there is no room. The table may move. */
static struct call_node *find_child(struct tracer *tracer, uint64_t key, enum call_kind kind)
{
    if (UNLIKELY(table_is_full(tracer->table)) && !tracer->cannot_grow)
        grow_table(tracer);
    struct call_table *table = tracer->table;
    struct call_node *node = find_or_add_child(table, (uint32_t)(tracer->top - table->nodes), key,
                                               kind, table_path_limit(table));
    tracer->top->recent_child = node ? (uint32_t)(node - table->nodes) : 0;
    return node;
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

#if ARCH_CAN_PATCH

/* Return addresses that get no stub, so that each is not looked up at every call. */
static _Atomic uint64_t foreign_callers[FOREIGN_CALLERS_KEPT];

/* The call is never open, so its time and its callees go to its caller. */
static void count_entry(struct tracer *tracer, uint64_t key, bool has_foreign_caller)
{
    struct call_node *node = child_for(tracer, key, CALL_PATCHED);
    if (!node) {
        count_pathless(tracer, key, CALL_PATCHED);
        return;
    }
    node->has_foreign_caller |= has_foreign_caller;
    node->calls += RELAXED(tracer->table->state) == RING_RECORDING;
    tracer->table->overhead += tracing.costs[CALL_PATCHED].outside;
}

ALWAYS_INLINE uint64_t first_stub_of(uint64_t address)
{
    return address * 0x9e3779b97f4a7c15U >> 48;
}

/* 0 if the stubs for this address are all taken. Forked processes share the table. */
ALWAYS_INLINE uint64_t stub_for(uint64_t address)
{
    uint64_t number = first_stub_of(address);
    for (int probes = 0; probes < STUB_PROBES; probes++, number = (number + 1) % STUB_COUNT) {
        uint64_t held = RELAXED(arch_returns[number]);
        /* A failed exchange leaves in `held` what another thread has put there. */
        if (UNLIKELY(!held) &&
            atomic_compare_exchange_strong(&arch_returns[number], &held, address))
            held = address;
        if (LIKELY(held == address))
            return (uintptr_t)arch_stubs + number * STUB_SIZE;
    }
    return 0;
}

/* An address that has a stub has been judged before. */
static bool returns_to_foreign_code(uint64_t address, uint64_t body)
{
    uint64_t number = first_stub_of(address);
    _Atomic uint64_t *known = &foreign_callers[number % FOREIGN_CALLERS_KEPT];
    if (RELAXED(*known) == address)
        return true;
    for (int probes = 0; probes < STUB_PROBES && RELAXED(arch_returns[number]); probes++) {
        if (RELAXED(arch_returns[number]) == address)
            return false;
        number = (number + 1) % STUB_COUNT;
    }
    uint64_t resumed_at = *(const uint64_t *)(body - TRAMPOLINE_BODY + TRAMPOLINE_RESUME);
    if (!caller_is_foreign(address, resumed_at - 1))
        return false;
    SET_RELAXED(*known, address);
    return true;
}

uint64_t hook_enter(uint64_t key, const uint64_t *return_slot, uint64_t body)
{
    uint32_t level = tracers.level;
    uint64_t sp = (uintptr_t)return_slot;
    struct tracer *tracer = tracer_claim(level, sp, true);
    if (UNLIKELY(!tracer))
        return body;
    bool is_tail_call = *return_slot - (uintptr_t)arch_stubs < STUB_COUNT * STUB_SIZE;
    /* An open call with this very frame has been left, unless it has jumped here. */
    uint64_t lowest_live_sp = is_tail_call ? sp : sp + 1;
    if (UNLIKELY(tracer->top->sp < lowest_live_sp))
        close_left_behind(tracer, lowest_live_sp);
    bool is_entry_only = key & KEY_ENTRY_ONLY;
    if (is_entry_only || (!is_tail_call && returns_to_foreign_code(*return_slot, body))) {
        count_entry(tracer, key & ~KEY_ENTRY_ONLY, !is_entry_only);
        tracer_release(level);
        return body;
    }
    if (UNLIKELY(is_tail_call))
        close_circle(tracer, key, sp);
    uint64_t next = is_tail_call ? body : stub_for(*return_slot);
    if (LIKELY(next))
        enter(tracer, key, sp, CALL_PATCHED);
    else
        count_pathless(tracer, key, CALL_PATCHED);
    tracer_release(level);
    return next ? next : body;
}

/* The call may lie under frames that were left, or under those of another coroutine. */
COLD void exit_unexpectedly(struct tracer *tracer, uint64_t sp, uint64_t now)
{
    if (tracer->pathless_sp > sp)
        return;
    tracer->pathless_sp = tracer->pathless_depth = 0;
    const struct call_node *outermost = NULL;
    for (const struct call_node *node = tracer->top;
         node->kind != CALL_ROOT && (!outermost || node->sp == sp); node = parent_of(tracer, node))
        if (node->sp == sp && node->kind == CALL_PATCHED)
            outermost = node;
    if (outermost)
        close_through(tracer, outermost, now);
}

void hook_exit(const uint64_t *return_slot)
{
    uint32_t level = tracers.level;
    uint64_t sp = (uintptr_t)return_slot;
    struct tracer *tracer = tracer_claim(level, sp, false);
    if (UNLIKELY(!tracer))
        return;
    uint64_t now = table_time(tracer->table);
    if (LIKELY(tracer->top->sp == sp && parent_of(tracer, tracer->top)->sp != sp &&
               !tracer->pathless_sp))
        close_top(tracer, now);
    else
        exit_unexpectedly(tracer, sp, now);
    tracer_release(level);
}

/* The usual call of a patched function: one that its caller has just made before. These two call
 * nothing, and so have few registers to save. They give 0 to leave it to the general hooks. */
ALWAYS_INLINE struct tracer *tracer_claim_quickly(uint64_t sp)
{
    struct tracer *tracer = tracers.levels;
    if (UNLIKELY(tracers.level | this_thread.quiet || !*tracing.is_on || !tracer->table))
        return NULL;
    tracers.level = 1;
    atomic_signal_fence(memory_order_seq_cst);
    tracer->hook_sp = sp;
    if (LIKELY(RELAXED(tracer->table->state) == RING_RECORDING && tracer->table->uses_ticks &&
               !tracer->pathless_sp))
        return tracer;
    tracer_release(0);
    return NULL;
}

ALWAYS_INLINE uint64_t enter_quickly(const char *trampoline, const uint64_t *return_slot)
{
    uint64_t sp = (uintptr_t)return_slot;
    uint64_t stub = first_stub_of(*return_slot);
    struct tracer *tracer =
        RELAXED(arch_returns[stub]) == *return_slot ? tracer_claim_quickly(sp) : NULL;
    if (UNLIKELY(!tracer))
        return 0;
    struct call_node *node = &tracer->table->nodes[tracer->top->recent_child];
    bool is_usual =
        sp < tracer->top->sp && node->key == *(const uint64_t *)(trampoline + TRAMPOLINE_KEY);
    if (LIKELY(is_usual))
        open_call(tracer, node, sp, CALL_PATCHED, true, true);
    tracer_release(0);
    return is_usual ? (uintptr_t)arch_stubs + stub * STUB_SIZE : 0;
}

ALWAYS_INLINE bool exit_quickly(const uint64_t *return_slot)
{
    uint64_t sp = (uintptr_t)return_slot;
    struct tracer *tracer = tracer_claim_quickly(sp);
    if (UNLIKELY(!tracer))
        return false;
    uint64_t now = arch_ticks();
    bool is_usual = tracer->top->sp == sp && parent_of(tracer, tracer->top)->sp != sp &&
                    now - tracer->top->entered < tracer->table->long_call;
    if (LIKELY(is_usual))
        sum_top(tracer, now);
    tracer_release(0);
    return is_usual;
}

void hook_enter_quickly(const char *trampoline, struct quick_frame *frame)
{
    frame->result = enter_quickly(trampoline, &frame->return_address);
}

void hook_exit_quickly(struct quick_frame *frame)
{
    frame->result = exit_quickly(&frame->return_address);
}

#endif

/* 0 for a function that is not traced. */
ALWAYS_INLINE uint64_t key_of(uint64_t function)
{
    const struct hooked_module *end = tracing.modules + RELAXED(tracing.module_count);
    for (const struct hooked_module *module = tracing.modules; module < end; module++) {
        uint64_t size = atomic_load_explicit(&module->size, memory_order_acquire);
        uint64_t offset = function - RELAXED(module->start);
        if (offset >= size)
            continue;
        bool is_traced = module->bitmap[offset / 8] >> offset % 8 & 1;
        return is_traced ? function + module->key_offset : 0;
    }
    return 0;
}

/* The hook of a function that is not traced takes time from those that are. */
ALWAYS_INLINE void charge_ignored_hook(void)
{
    struct call_table *table = tracers.levels[0].table;
    if (table && !tracers.level && *tracing.is_on)
        table->overhead += tracing.ignored_cost;
}

ALWAYS_INLINE void enter_instrumented(uint32_t level, const void *function, uint64_t sp)
{
    uint64_t key = key_of((uintptr_t)function);
    if (!key) {
        charge_ignored_hook();
        return;
    }
    struct tracer *tracer = tracer_claim(level, sp, true);
    if (!tracer)
        return;
    if (UNLIKELY(sp > tracer->top->sp))
        close_left_behind(tracer, sp);
    /* An inlined function that was left shares the frame of the one that caught the exception. */
    if (UNLIKELY(sp == tracer->landed_sp))
        close_circle(tracer, key, sp);
    enter(tracer, key, sp, CALL_INSTRUMENTED);
    tracer_release(level);
}

COLD void exit_other(struct tracer *tracer, uint64_t key, uint64_t now)
{
    if (tracer->pathless_depth) {
        tracer->pathless_depth--;
        if (!tracer->pathless_depth)
            tracer->pathless_sp = 0;
        return;
    }
    const struct call_node *node = tracer->top;
    while (node->kind != CALL_ROOT && node->key != key)
        node = parent_of(tracer, node);
    if (node->kind != CALL_ROOT)
        close_through(tracer, node, now);
}

ALWAYS_INLINE void exit_instrumented(uint32_t level, const void *function, uint64_t sp)
{
    uint64_t key = key_of((uintptr_t)function);
    if (!key) {
        charge_ignored_hook();
        return;
    }
    struct tracer *tracer = tracer_claim(level, sp, false);
    if (!tracer)
        return;
    uint64_t now = table_time(tracer->table);
    if (LIKELY(tracer->top->key == key && !tracer->pathless_depth))
        close_top(tracer, now);
    else
        exit_other(tracer, key, now);
    tracer_release(level);
}

/* Each clock reading waits for the loads before it. A level that is known to be 0 takes one step
 * out of every chain of them. */
#define AT_LEVEL(hook, ...)                                                                        \
    (LIKELY(!tracers.level) ? hook(0, __VA_ARGS__) : hook(tracers.level, __VA_ARGS__))

void __cyg_profile_func_enter(void *function, void *site)
{
    (void)site;
    AT_LEVEL(enter_instrumented, function, FRAME);
}

void __cyg_profile_func_exit(void *function, void *site)
{
    (void)site;
    AT_LEVEL(exit_instrumented, function, FRAME);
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
