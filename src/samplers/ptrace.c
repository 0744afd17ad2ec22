#include "samplers/ptrace.h"

#include "base/clock.h"
#include "samplers/caution.h"
#include "samplers/ptrace_state.h"

#define STUCK_STOP_NS (20 * MILLISECOND)
#define UNASKED_STOP_INTERVAL_NS (50 * MILLISECOND)
#define RELEASE_TIMEOUT_NS SECOND

struct tracee *tracee_of(struct thread *thread)
{
    static const struct attachment_type type = {.size = sizeof(struct tracee)};
    return attachment_get(&thread->attachments, &type);
}

/* A thread that does not stop for long is in a wait of its own, which no signal ends. */
static bool holds(struct sampler *base, struct thread *thread, uint64_t now_ns)
{
    return stopper_holds(&((struct ptrace_sampler *)base)->stopper, thread->tid) &&
           now_ns < tracee_of(thread)->requested_ns + STUCK_STOP_NS;
}

static void see_wait(struct sampler *base, struct thread *thread, const struct blocked_call *call)
{
    caution_learn_from_wait(((struct ptrace_sampler *)base)->host, thread, call);
}

static void collect(struct sampler *base, uint64_t until_ns)
{
    struct ptrace_sampler *sampler = (struct ptrace_sampler *)base;
    /* A program that asks its parent to trace it stops unannounced, so that is checked at times. */
    if (!sampler->stopper.held.count && until_ns < sampler->collected_ns + UNASKED_STOP_INTERVAL_NS)
        return;
    sampler->collected_ns = until_ns;
    ptrace_serve(sampler);
    stopper_check(&sampler->stopper, until_ns);
}

static uint64_t prepare_to_sleep(struct sampler *base, bool at_full_rate)
{
    (void)at_full_rate;
    struct ptrace_sampler *sampler = (struct ptrace_sampler *)base;
    if (stopper_prepare_to_sleep(&sampler->stopper))
        ptrace_serve(sampler);
    return NEVER;
}

static void let_go(struct sampler *base, bool for_good)
{
    struct ptrace_sampler *sampler = (struct ptrace_sampler *)base;
    uint64_t deadline_ns = clock_now_ns() + RELEASE_TIMEOUT_NS;
    ptrace_serve(sampler);
    while (stopper_check(&sampler->stopper, clock_now_ns()) && clock_now_ns() < deadline_ns) {
        nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND}, NULL);
        ptrace_serve(sampler);
    }
    if (!for_good)
        return;
    stopper_announce_stops(&sampler->stopper, true);
    sampler->children->has_tracer = sampler->stopper.held.count;
}

static void destroy(struct sampler *base)
{
    struct ptrace_sampler *sampler = (struct ptrace_sampler *)base;
    vec_each(capture, &sampler->captures) {
        stack_buffer_deinit(&capture->stack);
        interpreted_buffer_deinit(&capture->interpreted);
    }
    vec_deinit(&sampler->captures);
    stack_buffer_deinit(&sampler->presumed_stack);
    interpreted_buffer_deinit(&sampler->presumed_frames);
    stopper_deinit(&sampler->stopper);
    free(sampler);
}

struct sampler *ptrace_sampler_create(struct proc_host *host, struct children *children)
{
    static const struct sampler_ops ops = {.request = ptrace_request,
                                           .holds = holds,
                                           .see_wait = see_wait,
                                           .collect = collect,
                                           .prepare_to_sleep = prepare_to_sleep,
                                           .let_go = let_go,
                                           .destroy = destroy};
    struct ptrace_sampler *sampler = ecalloc(1, sizeof *sampler);
    *sampler = (struct ptrace_sampler){.base = {.ops = &ops,
                                                .name = "ptrace",
                                                .most_stack_bytes = COPY_MAX_BYTES,
                                                .reported_until_ns = NEVER},
                                       .host = host,
                                       .children = children};
    stopper_init(&sampler->stopper);
    children->has_tracer = true;
    return &sampler->base;
}
