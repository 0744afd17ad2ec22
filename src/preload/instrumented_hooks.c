/* The hooks of functions that were built with -finstrument-functions. */
#include "preload/open_calls.h"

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

static COLD void exit_other(struct tracer *tracer, uint64_t key, uint64_t now)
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
