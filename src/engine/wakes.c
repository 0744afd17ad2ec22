#include <sys/syscall.h>

#include "engine/watch.h"

enum {
    RELAY_PARTS = 10 /* a waker that ran for less than one such part of a wait has not caused it */
};

static uint64_t key_of(uint64_t slices)
{
    return (uint64_t)(uint32_t)slices + 1;
}

static struct open_wake *find_wake(const struct watch *watch, uint64_t key)
{
    for (size_t i = watch->wakes.count; i-- > 0;)
        if (watch->wakes.items[i].woken.wait.wait_key == key)
            return &watch->wakes.items[i];
    return NULL;
}

void wakes_expect(struct engine *engine, struct watch *watch)
{
    struct sampler *first = engine->config.lineup.first;
    if (first->ops->expect_wake)
        first->ops->expect_wake(first, watch->thread, watch->ledger.times.slices);
}

void wakes_open(struct engine *engine, struct watch *watch, const struct blocked_call *call)
{
    if (!engine->config.lineup.first->ops->expect_wake)
        return;
    uint64_t key = key_of(watch->ledger.times.slices);
    watch->wait.wait_key = key;
    if (find_wake(watch, key))
        return;
    vec_push(&watch->wakes,
             (struct open_wake){.woken.wait.wait_key = key,
                                .found_ns = watch->wait.time_ns,
                                .futex = call->syscall == SYS_futex ? call->arguments[0] : 0});
}

/* Those who queue for a lock wake each other in turn. If the waker has itself only just been woken
 * from the same futex, this gives that wake-up, which was the holder's. Otherwise NULL. */
static const struct woken_wait *find_relayed(const struct open_wake *wake,
                                             const struct raw_wake *raw)
{
    const struct watch *waker = watch_find(raw->waker->thread);
    if (!wake->futex || !waker || waker->thread->process != raw->waiter->process)
        return NULL;
    for (size_t i = waker->wakes.count; i-- > 0;) {
        const struct open_wake *earlier = &waker->wakes.items[i];
        if (earlier->futex != wake->futex || earlier->woken.cause != SPR_WAKER_THREAD)
            continue;
        uint64_t ran_ns = saturating_sub(raw->time_ns, earlier->woken.wait.time_ns);
        bool has_only_relayed = ran_ns * RELAY_PARTS < saturating_sub(raw->time_ns, wake->found_ns);
        return has_only_relayed ? &earlier->woken : NULL;
    }
    return NULL;
}

static void take_waker(struct engine *engine, struct open_wake *wake, const struct raw_wake *raw)
{
    const struct engine_output *output = &engine->config.output;
    const struct woken_wait *relayed = find_relayed(wake, raw);
    struct woken_wait *woken = &wake->woken;
    if (relayed) {
        woken->waker_stack = relayed->waker_stack;
        woken->waker_id = relayed->waker_id;
    } else if (output->unwind(output->context, raw->waker).verdict == STACK_IS_FOREIGN) {
        woken->cause = SPR_WAKER_OTHER_PROCESS;
    } else {
        woken->waker_stack = output->keep_stack(output->context, raw->waker->thread);
        woken->waker_id = output->identify(output->context, raw->waker->thread);
    }
}

void wakes_take(struct engine *engine, const struct raw_wake *raw)
{
    struct watch *watch = watch_find(raw->waiter);
    struct open_wake *wake = watch ? find_wake(watch, key_of(raw->slices)) : NULL;
    if (!wake || wake->woken.cause || !engine->is_active)
        return;
    wake->woken.cause = raw->cause;
    wake->woken.wait.time_ns = raw->time_ns;
    if (raw->waker)
        take_waker(engine, wake, raw);
}

void wakes_add_sample(struct watch *watch, const struct sample *sample)
{
    struct open_wake *wake = sample->wait_key ? find_wake(watch, sample->wait_key) : NULL;
    if (!wake)
        return;
    struct sample *wait = &wake->woken.wait;
    struct sample before = *wait;
    *wait = *sample;
    wait->weight_ns += before.weight_ns;
    if (wake->woken.cause)
        wait->time_ns = before.time_ns;
}

void wakes_flush(struct engine *engine, struct watch *watch, bool is_last)
{
    const struct engine_output *output = &engine->config.output;
    size_t kept = 0;
    vec_each(wake, &watch->wakes) {
        struct woken_wait *woken = &wake->woken;
        uint64_t key = woken->wait.wait_key;
        bool goes_on = watch->wait.stack && watch->wait.wait_key == key && !watch->thread->ended_ns;
        if (is_last || !goes_on) {
            if (goes_on && !woken->cause)
                woken->cause = SPR_WAKER_NONE;
            if (woken->wait.weight_ns)
                output->take_wake(output->context, woken);
            *woken = (struct woken_wait){.wait.wait_key = key};
        }
        if (goes_on)
            watch->wakes.items[kept++] = *wake;
    }
    watch->wakes.count = kept;
}
