#include "runtime/settings.h"

#include "base/numbers.h"
#include "runtime/quiet.h"
#include "runtime/sinks.h"

enum {
    DEFAULT_MIN_OBJECT_SIZE = 4096
};

struct settings settings = {.min_object_size = DEFAULT_MIN_OBJECT_SIZE,
                            .least_min_object_size = DEFAULT_MIN_OBJECT_SIZE};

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
    settings.min_wait_ns = ns;
}

void sprof_set_min_object_size(uint64_t bytes)
{
    /* What was recorded under a lower minimum must still be seen to be destroyed. */
    LOCKED();
    settings.least_min_object_size = min_u64(settings.least_min_object_size, bytes);
    settings.min_object_size = bytes;
}

void sprof_set_io_capture(size_t bytes)
{
    /* A byte may be spelt with four. */
    settings.capture_size = min_u64(bytes, RING_MAX_CONTENT / 4);
}

void sprof_set_stacks(int wanted)
{
    set_switch(&settings.with_stacks, wanted);
}

int sprof_set_stack_modules(const char *glob)
{
    size_t length = glob ? strnlen(glob, MAX_GLOB) : 0;
    if (length == MAX_GLOB)
        return SPROF_E_ARGUMENT;
    LOCKED();
    for (size_t i = 0; i < MAX_GLOB; i++)
        SET_RELAXED(settings.stack_glob[i], (char)(i < length ? glob[i] : 0));
    return SPROF_OK;
}

void sprof_events_enable(void)
{
    set_switch(&settings.disabled, false);
}

void sprof_events_disable(void)
{
    set_switch(&settings.disabled, true);
}

void sprof_thread_suspend(void)
{
    this_thread.suspended++;
}

void sprof_thread_resume(void)
{
    if (this_thread.suspended)
        this_thread.suspended--;
}
