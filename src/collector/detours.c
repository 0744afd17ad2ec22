/* Leads the unwinder through the stubs and trampolines of patched functions, so that a sampled
 * stack is the one that the program would have had without them. */
#include <sys/mman.h>

#include "collector/state.h"

enum {
    RETURNS_SIZE = STUB_COUNT * sizeof(uint64_t),
    /* A process's samples, and its forks, may come after its end. */
    RETIRED_KEPT = 64,
};

static struct detours *detours_of(const struct collector *collector, pid_t pid)
{
    return map_get(&collector->detours, (uint64_t)pid).pointer;
}

static void detours_destroy(struct collector *collector, struct detours *detours)
{
    if (detours_of(collector, detours->pid) == detours)
        map_remove(&collector->detours, (uint64_t)detours->pid);
    munmap((void *)detours->returns, RETURNS_SIZE);
    vec_deinit(&detours->areas);
    free(detours);
}

void detours_retire(struct collector *collector, struct detours *detours)
{
    if (detours)
        vec_push(&collector->retired_detours, detours);
    if (collector->retired_detours.count <= RETIRED_KEPT)
        return;
    struct detours **items = collector->retired_detours.items;
    detours_destroy(collector, items[0]);
    memmove(items, items + 1, --collector->retired_detours.count * sizeof *items);
}

void detours_deinit(struct collector *collector)
{
    vec_each(detours, &collector->retired_detours)
        detours_destroy(collector, *detours);
    vec_deinit(&collector->retired_detours);
    map_deinit(&collector->detours);
}

bool collector_add_stubs(struct collector *collector, pid_t pid, uint64_t address,
                         pid_t forked_from, int *fd)
{
    struct instrumented_process *instrumented = find_or_add_process(collector, pid);
    const struct detours *parents = forked_from ? detours_of(collector, forked_from) : NULL;
    void *returns =
        forked_from ? NULL : shared_memory_create("sprof-returns", RETURNS_SIZE, RETURNS_SIZE, fd);
    if (parents)
        returns = mremap((void *)parents->returns, 0, RETURNS_SIZE, MREMAP_MAYMOVE);
    if (!returns || returns == MAP_FAILED)
        return false;
    struct detours *detours = ecalloc(1, sizeof *detours);
    *detours = (struct detours){.pid = pid, .stubs = address, .returns = returns};
    if (parents)
        vec_append(&detours->areas, parents->areas.items, parents->areas.count);
    detours_retire(collector, instrumented->detours);
    instrumented->detours = detours;
    map_put_pointer(&collector->detours, (uint64_t)pid, detours);
    return true;
}

static uint64_t area_end(const struct trampoline_area *area)
{
    return area->start + (area->plan->patches.count + 1) * TRAMPOLINE_SIZE;
}

void detours_add_area(struct collector *collector, pid_t pid, struct trampoline_area added)
{
    struct detours *detours = detours_of(collector, pid);
    if (!detours)
        return;
    for (size_t i = detours->areas.count; i-- > 0;)
        if (detours->areas.items[i].start < area_end(&added) &&
            added.start < area_end(&detours->areas.items[i]))
            vec_swap_remove(&detours->areas, i);
    vec_push(&detours->areas, added);
}

static bool follow(const void *context, struct regs *regs, bool *is_return)
{
    const struct detours *detours = context;
    uint64_t pc = regs->value[ARCH_REG_PC];
    uint64_t offset = pc - detours->stubs;
    if (offset < STUB_COUNT * STUB_SIZE) {
        regs->value[ARCH_REG_PC] = detours->returns[offset / STUB_SIZE];
        regs->value[ARCH_REG_SP] += arch_stub_pushed_bytes(offset % STUB_SIZE);
        *is_return = true;
        return regs->value[ARCH_REG_PC];
    }
    if (*is_return)
        return true;
    vec_each(area, &detours->areas) {
        if (pc < area->start + TRAMPOLINE_SIZE || pc >= area_end(area))
            continue;
        uint64_t pushed;
        offset = pc - area->start;
        regs->value[ARCH_REG_PC] =
            area->bias +
            arch_trampoline_origin(&area->plan->patches.items[offset / TRAMPOLINE_SIZE - 1].entry,
                                   offset % TRAMPOLINE_SIZE, &pushed);
        regs->value[ARCH_REG_SP] += pushed;
        break;
    }
    return true;
}

/* A fork is sampled before it has told of itself. */
struct detour_guide detours_guide(const void *context, const struct process *process)
{
    const struct detours *detours = detours_of(context, process->pid);
    if (!detours)
        detours = detours_of(context, process->parent_pid);
    return (struct detour_guide){detours ? follow : NULL, detours};
}
