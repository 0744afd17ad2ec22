/* What is recorded, and whether. */
#include "runtime/runtime.h"

static void set_switch(atomic_bool *place, bool value)
{
    if (*place == value)
        return;
    LOCKED();
    *place = value;
    gate_update();
}

void sprof_set_min_wait(uint64_t ns)
{
    runtime.min_wait_ns = ns;
}

void sprof_set_min_object_size(uint64_t bytes)
{
    /* What was recorded under a lower minimum must still be seen to be destroyed. */
    LOCKED();
    runtime.least_min_object_size = min_u64(runtime.least_min_object_size, bytes);
    runtime.min_object_size = bytes;
}

void sprof_set_io_capture(size_t bytes)
{
    runtime.capture_size = min_u64(bytes, RING_MAX_CONTENT / 4);
}

void sprof_set_stacks(int wanted)
{
    set_switch(&runtime.with_stacks, wanted);
}

int sprof_set_stack_modules(const char *glob)
{
    size_t length = glob ? strnlen(glob, MAX_GLOB) : 0;
    if (length == MAX_GLOB)
        return SPROF_E_ARGUMENT;
    LOCKED();
    for (size_t i = 0; i < MAX_GLOB; i++)
        SET_RELAXED(runtime.stack_glob[i], (char)(i < length ? glob[i] : 0));
    return SPROF_OK;
}

void sprof_events_enable(void)
{
    set_switch(&runtime.disabled, false);
}

void sprof_events_disable(void)
{
    set_switch(&runtime.disabled, true);
}

void sprof_thread_suspend(void)
{
    local.suspended++;
}

void sprof_thread_resume(void)
{
    local.suspended -= local.suspended > 0;
}

int sprof_events_enabled(void)
{
    struct pen *pen = !runtime.disabled && gate_is_live() ? pen_pick_up() : NULL;
    if (!pen)
        return false;
    bool enabled = lane_state(&pen->lanes[SINK_FILE], SINK_FILE) == RING_RECORDING ||
                   lane_state(&pen->lanes[SINK_PROFILER], SINK_PROFILER) == RING_RECORDING;
    pen_put_down();
    return enabled;
}

int sprof_thread_enabled(void)
{
    return !local.suspended && sprof_events_enabled();
}

uint64_t sprof_timestamp(void)
{
    return clock_now_ns();
}
