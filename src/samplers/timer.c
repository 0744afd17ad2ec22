#include "base/clock.h"
#include "base/numbers.h"
#include "samplers/perf_sideband.h"

/* Turning the events off and on again costs a read of /proc, so short pauses leave them on. */
#define LONG_PAUSE_NS (200 * MILLISECOND)
#define CPU_CHECK_INTERVAL_NS (200 * MILLISECOND)

void timer_refresh(struct timer *timer)
{
    vec_each(ring, &timer->events.rings)
        perf_ring_refresh(ring);
}

struct timer_record timer_next_record(struct timer *timer, uint64_t until_ns)
{
    struct timer_record next = {.time_ns = until_ns};
    vec_each(ring, &timer->events.rings) {
        struct perf_event_header header;
        if (!perf_ring_peek(ring, &header))
            continue;
        size_t identity_at = header.type == PERF_RECORD_SAMPLE
                                 ? sizeof header
                                 : (size_t)header.size - PERF_IDENTITY_SIZE;
        uint64_t time_ns = perf_ring_word(ring, identity_at + 8) + timer->clock_shift_ns;
        if (time_ns <= next.time_ns)
            next = (struct timer_record){ring, header, time_ns};
    }
    return next;
}

void timer_take_sideband(struct timer *timer, const struct timer_record *record)
{
    const struct perf_event_header *header = &record->header;
    const uint8_t *body = perf_ring_bytes(record->ring, sizeof *header,
                                          header->size - sizeof *header, timer->spare_record);
    sideband_take(timer, header, body, record->time_ns);
    perf_ring_drop(record->ring, header->size);
}

static void enable(struct timer *timer, bool is_on)
{
    perf_events_enable(&timer->events, is_on);
    timer->base.reports_tasks = is_on;
    if (timer->hooks->enable)
        timer->hooks->enable(timer, is_on);
}

void timer_collect(struct sampler *base, uint64_t until_ns)
{
    struct timer *timer = (struct timer *)base;
    if (base->reports_tasks && saturating_sub(until_ns, timer->paused_ns) > LONG_PAUSE_NS) {
        enable(timer, false);
        until_ns = clock_now_ns();
    }
    base->reported_until_ns = timer->hooks->read(timer, until_ns) - timer->exit_tail_ns;
    if (base->reports_tasks && until_ns >= timer->cpus_checked_ns + CPU_CHECK_INTERVAL_NS) {
        timer->cpus_checked_ns = until_ns;
        timer_follow_cpus(timer);
    }
    if (timer->has_missed_records)
        timer_catch_up(timer);
}

uint64_t timer_set_active(struct sampler *base, bool is_active, uint64_t time_ns)
{
    struct timer *timer = (struct timer *)base;
    timer->paused_ns = is_active ? NEVER : time_ns;
    if (!is_active || base->reports_tasks)
        return time_ns;
    timer_collect(base, clock_now_ns());
    enable(timer, true);
    timer_catch_up(timer);
    return clock_now_ns();
}

void timer_let_go(struct sampler *base, bool for_good)
{
    if (!for_good)
        return;
    struct timer *timer = (struct timer *)base;
    if (timer->hooks->enable)
        timer->hooks->enable(timer, false);
    timer->host->spare_fds += timer->events.fds.count;
    perf_events_deinit(&timer->events);
    base->reports_tasks = false;
}
