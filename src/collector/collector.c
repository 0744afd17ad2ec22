#include "collector/state.h"

enum {
    CHECKS_PER_TICK = 2
};
#define CHECK_INTERVAL_NS (5 * MILLISECOND)

struct collector *collector_create(struct tasks *tasks)
{
    struct collector *collector = ecalloc(1, sizeof *collector);
    collector->tasks = tasks;
    return collector;
}

void collector_trace(struct collector *collector, struct planner *planner, uint64_t long_call_ns)
{
    collector->planner = planner;
    collector->long_call_ns = long_call_ns;
}

void collector_destroy(struct collector *collector)
{
    if (!collector)
        return;
    vec_each(instrumented, &collector->all)
        instrumented_destroy(collector, *instrumented);
    vec_deinit(&collector->all);
    detours_deinit(collector);
    vec_each(plan, &collector->plans)
        trace_plan_destroy(*plan);
    vec_deinit(&collector->plans);
    map_deinit(&collector->serials);
    vec_deinit(&collector->bytes);
    map_deinit(&collector->strings);
    map_deinit(&collector->labels);
    free(collector);
}

void collector_set_recording(struct collector *collector, bool recording)
{
    collector->recording = recording;
    enum ring_state state = recording ? RING_RECORDING : RING_PAUSED;
    vec_each(instrumented, &collector->all) {
        calls_set_state(*instrumented, state);
        vec_each(track, &(*instrumented)->tracks)
            if (!(*track)->reader.damaged)
                (*track)->reader.ring->state = state;
    }
}

void collector_flush(struct collector *collector)
{
    vec_each(instrumented, &collector->all) {
        rings_drain(collector, *instrumented, DRAIN_ALL);
        calls_read(collector, *instrumented, 0);
    }
}

void collector_mark_modules(struct collector *collector)
{
    vec_each(instrumented, &collector->all)
        address_space_mark(&(*instrumented)->process.space);
    vec_each(plan, &collector->plans)
        (*plan)->module->is_marked = true;
    if (collector->planner && planner_module(collector->planner))
        planner_module(collector->planner)->is_marked = true;
}

static void write_totals(struct collector *collector)
{
    if (memcmp(&collector->totals, &collector->written_totals, sizeof collector->totals) != 0)
        spr_write(collector->output.writer,
                  &(struct spr_record){SPR_EVENT_TOTALS, .event_totals = collector->totals});
    collector->written_totals = collector->totals;
}

void collector_add_losses(struct collector *collector, uint64_t calls, uint64_t events)
{
    add_gain(&collector->totals.lost, &(uint64_t){0}, events);
    write_totals(collector);
    struct spr_tracing tracing = {0};
    add_gain(&tracing.lost, &(uint64_t){0}, calls);
    if (tracing.lost && collector->planner)
        spr_write(collector->output.writer, &(struct spr_record){SPR_TRACING, .tracing = tracing});
}

uint32_t collector_take_loss_causes(struct collector *collector)
{
    uint32_t causes = collector->loss_causes;
    collector->loss_causes = 0;
    return causes;
}

void collector_start_output(struct collector *collector, const struct collector_output *output)
{
    collector->output = *output;
    collector->totals = collector->written_totals = (struct spr_event_totals){0};
    collector->names = collector->details = (struct text_budget){0};
    if (collector->planner) {
        output->stacks->find_guide = detours_guide;
        output->stacks->guide_context = collector;
        SPR_WRITE(output->writer, SPR_TRACING, tracing, 0);
    }
    map_deinit(&collector->strings);
    map_deinit(&collector->labels);
    vec_each(instrumented, &collector->all) {
        calls_forget_ids(*instrumented);
        vec_each(track, &(*instrumented)->tracks)
            track_forget_ids(*track);
    }
}

void collector_end_output(struct collector *collector, uint64_t end_ns, bool goes_on)
{
    vec_each(instrumented, &collector->all)
        instrumented_end(collector, *instrumented, end_ns, goes_on);
    write_totals(collector);
    if (collector->planner)
        plans_write_outcome(collector);
}

uint64_t collector_tick(struct collector *collector, uint64_t now_ns)
{
    if (!collector->all.count)
        return NEVER;
    if (now_ns >= collector->due_ns)
        collector->due_ns = rings_drain_round(collector, now_ns);
    if (now_ns >= collector->check_due_ns) {
        collector->check_due_ns = now_ns + CHECK_INTERVAL_NS;
        for (size_t i = 0; i < min_u64(CHECKS_PER_TICK, collector->all.count); i++) {
            instrumented_check(collector, collector->next_checked++ % collector->all.count, now_ns);
        }
        write_totals(collector);
    }
    return collector->due_ns;
}
