/* The hooks of functions that sprof has patched, whose returns are seen through stubs. */
#include "preload/callers.h"
#include "preload/open_calls.h"

#if ARCH_CAN_PATCH

enum {
    STUB_PROBES = 64,
    FOREIGN_CALLERS_KEPT = 1024,
};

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
static COLD void exit_unexpectedly(struct tracer *tracer, uint64_t sp, uint64_t now)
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
