#include "preload/calibration.h"

#include "base/numbers.h"
#include "base/vec.h"
#include "preload/hooks.h"
#include "preload/tracers.h"
#include "runtime/own_memory.h"
#include "runtime/thread_state.h"

enum {
    BATCHES = 15,
    CALLS = 128,
};

static __attribute__((noinline)) void nothing(void)
{
    __asm__ volatile("");
}

static __attribute__((noinline)) void hooked_nothing(void)
{
    __cyg_profile_func_enter((void *)hooked_nothing, NULL);
    __cyg_profile_func_exit((void *)hooked_nothing, NULL);
    __asm__ volatile("");
}

static void (*const empty_functions[])(void) = {
    [CALL_INSTRUMENTED] = hooked_nothing,
#if ARCH_CAN_PATCH
    [CALL_PATCHED] = arch_patched_nothing,
#endif
};

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The medians, for one call: of its whole time, and of the part that the hooks gave it. */
static struct hook_cost time_calls(const struct call_table *table, void (*volatile function)(void))
{
    const struct call_node *root = &table->nodes[1];
    uint64_t whole[BATCHES];
    uint64_t inside[BATCHES];
    for (size_t batch = 0; batch < BATCHES; batch++) {
        int64_t inner = root->inner;
        uint64_t start = table_time(table);
        for (int i = 0; i < CALLS; i++)
            function();
        whole[batch] = (table_time(table) - start) / CALLS;
        inside[batch] = (uint64_t)(root->inner - inner) / CALLS;
    }
    qsort(whole, BATCHES, sizeof *whole, compare_times);
    qsort(inside, BATCHES, sizeof *inside, compare_times);
    return (struct hook_cost){.inside = inside[BATCHES / 2],
                              .outside = saturating_sub(whole[BATCHES / 2], inside[BATCHES / 2])};
}

static void measure(const struct call_table *table, enum call_kind kind)
{
    uint64_t bare = time_calls(table, nothing).outside;
    struct hooked_module *module = &tracing.modules[tracing.module_count];
    if (kind == CALL_INSTRUMENTED) {
        tracing.ignored_cost = saturating_sub(time_calls(table, hooked_nothing).outside, bare) / 2;
        *module = (struct hooked_module){
            .start = (uintptr_t)hooked_nothing, .size = 1, .bitmap = (const uint8_t *)"\1"};
        tracing.module_count++;
    }
    struct hook_cost cost = time_calls(table, empty_functions[kind]);
    tracing.costs[kind] =
        (struct hook_cost){.inside = cost.inside, .outside = saturating_sub(cost.outside, bare)};
    if (kind == CALL_INSTRUMENTED)
        module->size = 0;
}

void calibrate(enum call_kind kind, bool uses_ticks)
{
    if (tracing.costs[kind].inside)
        return;
    struct call_table *table = own_map_zeros(call_table_size(CALL_FIRST_NODES));
    if (!table)
        return;
    table->room = CALL_FIRST_NODES;
    table->state = RING_RECORDING;
    table->uses_ticks = uses_ticks;
    table->long_call = UINT64_MAX;
    struct tracers own = tracers;
    uint32_t quiet = this_thread.quiet;
    struct call_node *root = table_add(table, 0, 0, CALL_ROOT, table->room);
    root->sp = UINT64_MAX;
    tracers = (struct tracers){.levels = {{.table = table, .top = root}}};
    this_thread.quiet = 0;
    measure(table, kind);
    this_thread.quiet = quiet;
    tracers = own;
    own_unmap(table, call_table_size(CALL_FIRST_NODES));
}
