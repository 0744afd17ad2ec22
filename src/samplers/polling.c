#include "samplers/polling.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "samplers/syscalls.h"

struct polling_sampler {
    struct sampler base;
    struct host *host;
    struct interpreters *interpreters;
    bool with_kernel_frames;
    struct stack_buffer buffer;
    struct interpreted_buffer interpreted;
};

static bool has_kept_still(struct host *host, const struct sample_request *request)
{
    struct sched_times times;
    return host->read_times(host, request->thread, &times) &&
           !sched_times_show_a_run(&request->times, &times);
}

/* This is slow, so it comes last, and a short wait loses only these frames. */
static struct kernel_trace read_kernel_frames(struct polling_sampler *sampler,
                                              const struct sample_request *request, char *text,
                                              size_t room)
{
    const struct thread *thread = request->thread;
    bool is_read = sampler->with_kernel_frames &&
                   procfs_read(text, room, "%d/task/%d/stack", thread->process->pid, thread->tid) &&
                   has_kept_still(sampler->host, request);
    return (struct kernel_trace){.text = is_read ? text : NULL};
}

static enum request_outcome request_sample(struct sampler *base,
                                           const struct sample_request *request)
{
    struct polling_sampler *sampler = (struct polling_sampler *)base;
    struct thread *thread = request->thread;
    struct blocked_call call = *request->call;
    struct regs regs;
    arch_regs_from_procfs(&regs, call.syscall >= 0 ? call.arguments : NULL, call.sp, call.pc);
    if (!copy_plan_read(thread, &regs, &sampler->buffer))
        return SAMPLE_DECLINED;
    const struct interpreted_copy *interpreted = interpreters_copy(
        sampler->interpreters, thread, &sampler->buffer.copy, &sampler->interpreted);
    if (!has_kept_still(sampler->host, request))
        return SAMPLE_DECLINED;
    if (call.syscall == SYS_restart_syscall && request->restarted_syscall)
        call.syscall = request->restarted_syscall;
    char text[4096];
    struct kernel_trace kernel = read_kernel_frames(sampler, request, text, sizeof text);
    sampler_deliver(base, &(struct raw_sample){.thread = thread,
                                               .time_ns = request->time_ns,
                                               .state = THREAD_BLOCKED,
                                               .kernel = kernel,
                                               .regs = &regs,
                                               .stack = &sampler->buffer.copy,
                                               .buffer = &sampler->buffer,
                                               .interpreted = interpreted,
                                               .cpu = -1,
                                               .syscall = call.syscall,
                                               .is_idle = syscall_is_idle(thread->tid, &call)});
    return SAMPLE_COMES;
}

static void destroy(struct sampler *base)
{
    stack_buffer_deinit(&((struct polling_sampler *)base)->buffer);
    interpreted_buffer_deinit(&((struct polling_sampler *)base)->interpreted);
    free(base);
}

struct sampler *polling_sampler_create(struct host *host, struct interpreters *interpreters,
                                       bool with_kernel_frames)
{
    static const struct sampler_ops ops = {.request = request_sample, .destroy = destroy};
    struct polling_sampler *sampler = ecalloc(1, sizeof *sampler);
    sampler->base = (struct sampler){.ops = &ops,
                                     .name = "polling",
                                     .most_stack_bytes = COPY_MAX_BYTES,
                                     .reported_until_ns = NEVER};
    sampler->host = host;
    sampler->interpreters = interpreters;
    /* That file needs CAP_SYS_ADMIN, and a kernel with CONFIG_STACKTRACE. */
    char text[64];
    sampler->with_kernel_frames =
        with_kernel_frames && procfs_read(text, sizeof text, "self/stack");
    return &sampler->base;
}
