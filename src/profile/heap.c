#include "profile/heap.h"

#include "base/intern.h"

struct process_heap {
    uint64_t live_bytes, peak_bytes, peak_ns;
};

struct pass {
    const struct view *view;
    struct map heap_at;
    VEC(struct process_heap) heaps;
    heap_visitor *visit;
    void *context;
};

/* One process can have several records, which its pid and name tie together. */
static struct process_heap *heap_of(struct pass *pass, const struct event *event)
{
    const struct spr_process *process = profile_process_of(pass->view->profile, event->thread);
    uint32_t number =
        intern_u64(&pass->heap_at, map_pair((uint32_t)process->pid, (uint32_t)process->name));
    vec_extend(&pass->heaps, number);
    return &pass->heaps.items[number - 1];
}

static bool starts_in_range(const struct view *view, const struct event *event)
{
    return event->start_ns >= view->filter->from_ns && event->start_ns < view->filter->to_ns;
}

static void find_peaks(void *context, const struct event *event)
{
    struct pass *pass = context;
    if (!starts_in_range(pass->view, event))
        return;
    struct process_heap *heap = heap_of(pass, event);
    if (event->phase == SPROF_PHASE_DESTROY) {
        heap->live_bytes -= event->size;
        return;
    }
    uint64_t height = heap->live_bytes + event_own_size(event);
    if (height > heap->peak_bytes) {
        heap->peak_bytes = height;
        heap->peak_ns = event->start_ns;
    }
    heap->live_bytes += event->size;
}

static void give_block(void *context, const struct event *event)
{
    struct pass *pass = context;
    const struct view *view = pass->view;
    if (!starts_in_range(view, event) || !event_is_shown(view, event) ||
        !view->stacks.items[event->stack].in_focus)
        return;
    struct heap_block block = {.event = event, .calls = max_u64(event->weight, 1)};
    if (event->phase == SPROF_PHASE_DESTROY) {
        uint64_t peak_ns = heap_of(pass, event)->peak_ns;
        block.is_left = event_is_left(view, event);
        if (event->start_ns == peak_ns)
            block.at_peak_bytes = event_own_size(event);
        else if (event->start_ns < peak_ns &&
                 (block.is_left || peak_ns < event->start_ns + event->duration_ns))
            block.at_peak_bytes = event->size;
    }
    pass->visit(pass->context, &block);
}

void heap_visit(const struct view *view, heap_visitor *visit, void *context)
{
    struct pass pass = {.view = view, .visit = visit, .context = context};
    events_visit_heap(view, find_peaks, &pass);
    events_visit_heap(view, give_block, &pass);
    map_deinit(&pass.heap_at);
    vec_deinit(&pass.heaps);
}
