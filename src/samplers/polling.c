#include "samplers/polling.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "samplers/syscalls.h"

struct polling_sampler {
    struct sampler base;
    struct host *host;
    struct stack_buffer buffer;
};

static enum request_outcome request_sample(struct sampler *base,
                                           const struct sample_request *request)
{
    struct polling_sampler *sampler = (struct polling_sampler *)base;
    struct thread *thread = request->thread;
    struct blocked_call call = *request->call;
    struct sched_times after;
    struct regs regs;
    arch_regs_from_procfs(&regs, call.syscall >= 0 ? call.arguments : NULL, call.sp, call.pc);
    if (!copy_plan_read(thread, &regs, &sampler->buffer) ||
        !sampler->host->read_times(sampler->host, thread, &after) ||
        sched_times_show_a_run(&request->times, &after))
        return SAMPLE_DECLINED;
    if (call.syscall == SYS_restart_syscall && request->restarted_syscall)
        call.syscall = request->restarted_syscall;
    sampler_deliver(base, &(struct raw_sample){.thread = thread,
                                               .time_ns = request->time_ns,
                                               .state = THREAD_BLOCKED,
                                               .regs = &regs,
                                               .stack = &sampler->buffer.copy,
                                               .buffer = &sampler->buffer,
                                               .cpu = -1,
                                               .syscall = call.syscall,
                                               .is_idle = syscall_is_idle(thread->tid, &call)});
    return SAMPLE_COMES;
}

static void destroy(struct sampler *base)
{
    stack_buffer_deinit(&((struct polling_sampler *)base)->buffer);
    free(base);
}

struct sampler *polling_sampler_create(struct host *host)
{
    static const struct sampler_ops ops = {.request = request_sample, .destroy = destroy};
    struct polling_sampler *sampler = ecalloc(1, sizeof *sampler);
    sampler->base = (struct sampler){.ops = &ops,
                                     .name = "polling",
                                     .most_stack_bytes = COPY_MAX_BYTES,
                                     .reported_until_ns = NEVER};
    sampler->host = host;
    return &sampler->base;
}
