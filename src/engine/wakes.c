#include "engine/watch.h"

static uint64_t key_of(uint64_t slices)
{
    return (uint64_t)(uint32_t)slices + 1;
}

static struct woken_wait *find_wake(const struct watch *watch, uint64_t key)
{
    for (size_t i = watch->wakes.count; i-- > 0;)
        if (watch->wakes.items[i].wait.wait_key == key)
            return &watch->wakes.items[i];
    return NULL;
}

void wakes_expect(struct engine *engine, struct watch *watch)
{
    struct sampler *first = engine->config.lineup.first;
    if (first->ops->expect_wake)
        first->ops->expect_wake(first, watch->thread, watch->ledger.times.slices);
}

void wakes_open(struct engine *engine, struct watch *watch)
{
    if (!engine->config.lineup.first->ops->expect_wake)
        return;
    uint64_t key = key_of(watch->ledger.times.slices);
    watch->wait.wait_key = key;
    if (!find_wake(watch, key))
        vec_push(&watch->wakes, (struct woken_wait){.wait.wait_key = key});
}

static void take_waker(struct engine *engine, struct woken_wait *wake,
                       const struct raw_sample *waker)
{
    const struct engine_output *output = &engine->config.output;
    if (output->unwind(output->context, waker).verdict == STACK_IS_FOREIGN) {
        wake->cause = SPR_WAKER_OTHER_PROCESS;
        return;
    }
    wake->waker_stack = output->keep_stack(output->context, waker->thread);
    wake->waker_id = output->identify(output->context, waker->thread);
}

void wakes_take(struct engine *engine, const struct raw_wake *raw)
{
    struct watch *watch = watch_find(raw->waiter);
    struct woken_wait *wake = watch ? find_wake(watch, key_of(raw->slices)) : NULL;
    if (!wake || wake->cause || !engine->is_active)
        return;
    wake->cause = raw->cause;
    wake->wait.time_ns = raw->time_ns;
    if (raw->waker)
        take_waker(engine, wake, raw->waker);
}

void wakes_add_sample(struct watch *watch, const struct sample *sample)
{
    struct woken_wait *wake = sample->wait_key ? find_wake(watch, sample->wait_key) : NULL;
    if (!wake)
        return;
    struct sample before = wake->wait;
    wake->wait = *sample;
    wake->wait.weight_ns += before.weight_ns;
    if (wake->cause)
        wake->wait.time_ns = before.time_ns;
}

void wakes_flush(struct engine *engine, struct watch *watch, bool is_last)
{
    const struct engine_output *output = &engine->config.output;
    size_t kept = 0;
    vec_each(wake, &watch->wakes) {
        uint64_t key = wake->wait.wait_key;
        bool goes_on = watch->wait.stack && watch->wait.wait_key == key && !watch->thread->ended_ns;
        if (goes_on && !is_last) {
            watch->wakes.items[kept++] = *wake;
            continue;
        }
        if (goes_on && !wake->cause)
            wake->cause = SPR_WAKER_NONE;
        if (wake->wait.weight_ns)
            output->take_wake(output->context, wake);
        if (goes_on)
            watch->wakes.items[kept++] = (struct woken_wait){.wait.wait_key = key};
    }
    watch->wakes.count = kept;
}
