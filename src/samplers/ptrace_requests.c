/* Asks a thread to stop, in the way that is safe for it; or presumes where it is. */
#include <errno.h>
#include <sched.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "samplers/caution.h"
#include "samplers/preemption.h"
#include "samplers/ptrace_state.h"
#include "samplers/urings.h"
#include "target/access.h"

/* A thread on another CPU stops within microseconds, far sooner than sprof could sleep and wake. */
#define SPIN_NS (40 * MICROSECOND)
#define PROMPT_READ_NS (20 * MICROSECOND)
#define FRESH_FORK_NS (2 * MILLISECOND) /* of CPU time */
#define DENIED_HOLD_OFF_NS (50 * MILLISECOND)
/* At most: a preemption that takes long was spent waiting for the CPU, at no cost to the thread. */
#define PREEMPTED_HOLD_OFF_NS (5 * MILLISECOND)

enum {
    MOST_REFUSALS = 3,
    PROMPT_READ_FACTOR = 3, /* on a slow CPU, a read is prompt within so many times the quickest */
    YOUNG_STOPS = 100,      /* most exits are those of processes that have had fewer */
};

static enum request_outcome judge_refusal(const struct ptrace_sampler *sampler,
                                          const struct sample_request *request, int errnum)
{
    struct thread *thread = request->thread;
    struct tracee *tracee = tracee_of(thread);
    struct task_stat stat;
    /* A held thread that runs exec takes over this id before it stops. */
    if (errnum == ESRCH || procfs_has_ended(thread->process->pid, thread->tid, &stat) ||
        is_seized(thread->tid))
        return SAMPLE_DECLINED;
    /* One that is on its way out is refused too, but not again and again. */
    tracee->refusals++;
    if (tracee->refusals < MOST_REFUSALS)
        return SAMPLE_DECLINED;
    AUTO_FREE char *barrier = access_explain_denial(thread->tid);
    notes_add(sampler->host->notes, "%s could not be stopped for a sample: %s", stat.name, barrier);
    caution_hold_off(thread, request->time_ns + DENIED_HOLD_OFF_NS);
    return SAMPLE_DENIED;
}

/* Presumes a sample, if the advice tells of a call that the thread may be in. */
static enum request_outcome forgo_stop(struct ptrace_sampler *sampler, struct thread *thread,
                                       struct advice advice)
{
    struct stack_buffer *stack = &sampler->presumed_stack;
    struct regs regs = {0};
    struct raw_sample sample = {.thread = thread,
                                .time_ns = clock_now_ns(),
                                .state = THREAD_RUNNING,
                                .regs = &regs,
                                .stack = &stack->copy,
                                .buffer = stack,
                                .cpu = -1,
                                .mode = IN_CALL,
                                .follows_miss = tracee_of(thread)->was_missed,
                                .is_presumed = true};
    if (advice.site) {
        regs = advice.site->regs;
        sample.syscall = advice.site->syscall;
        if (!copy_plan_read(thread, &regs, stack) || !site_is_in_copy(advice.site, &stack->copy))
            return SAMPLE_DECLINED;
        sample.interpreted = interpreters_copy_twice(sampler->host->interpreters, thread,
                                                     &stack->copy, &sampler->presumed_frames);
    } else if (advice.is_submitting) {
        bool is_alone = thread->process->thread_count == 1;
        sample.contents = RAW_KERNEL_ONLY;
        sample.mode = is_alone ? IN_CALL : IN_KERNEL;
        sample.syscall = is_alone ? URING_ENTER_CALL : -1;
    } else {
        return advice.stop == STOP_NEVER ? SAMPLE_DENIED : SAMPLE_DECLINED;
    }
    tracee_of(thread)->was_missed = false;
    sampler_deliver(&sampler->base, &sample);
    return SAMPLE_COMES;
}

static bool has_other_parent(const struct ptrace_sampler *sampler, const struct thread *thread)
{
    return thread_is_main(thread) && thread->tid != sampler->children->program;
}

/* Gives 0 or an errno. */
static int ask_to_stop(struct ptrace_sampler *sampler, struct thread *thread,
                       const struct last_look *look)
{
    struct tracee *tracee = tracee_of(thread);
    enum exit_guard guard = EXIT_UNGUARDED;
    if (has_other_parent(sampler, thread))
        guard = tracee->stops < YOUNG_STOPS ? EXIT_CLOSELY_GUARDED : EXIT_GUARDED;
    tracee->stops++;
    tracee->requested_ns = clock_now_ns();
    return stop_request(&sampler->stopper, thread, guard, look);
}

static enum request_outcome await_stop(struct ptrace_sampler *sampler,
                                       const struct sample_request *request, int errnum)
{
    if (errnum)
        return judge_refusal(sampler, request, errnum);
    struct thread *thread = request->thread;
    struct tracee *tracee = tracee_of(thread);
    tracee->refusals = 0;
    bool is_on_another_cpu = thread->cpu != sched_getcpu();
    uint64_t deadline_ns = clock_now_ns() + SPIN_NS;
    do {
        ptrace_serve(sampler);
        arch_relax();
    } while (is_on_another_cpu && stopper_holds(&sampler->stopper, thread->tid) &&
             clock_now_ns() < deadline_ns);
    if (is_on_another_cpu && stopper_holds(&sampler->stopper, thread->tid) &&
        has_other_parent(sampler, thread))
        stopper_see_off(&sampler->stopper, thread->tid);
    return SAMPLE_COMES;
}

/* Being preempted puts a thread in the queue. One that has run since the request was not there. */
static void discount_preemption(struct ptrace_sampler *sampler,
                                const struct sample_request *request)
{
    struct host *host = &sampler->host->host;
    struct sched_times times;
    if (request->asks_if_queued && host->read_times(host, request->thread, &times) &&
        sched_times_show_a_run(&request->times, &times))
        tracee_of(request->thread)->slices = 0;
}

struct pursuit {
    struct ptrace_sampler *sampler;
    struct thread *thread;
    struct preemption preemption;
};

static bool is_prompt(const struct ptrace_sampler *sampler, uint64_t read_ns)
{
    return read_ns < max_u64(PROMPT_READ_NS, PROMPT_READ_FACTOR * sampler->quickest_read_ns);
}

/* The count of slices shows that no other CPU has taken the thread over during the look. */
static bool is_safe_to_interrupt(void *context)
{
    struct pursuit *pursuit = context;
    struct ptrace_sampler *sampler = pursuit->sampler;
    struct host *host = &sampler->host->host;
    struct thread *thread = pursuit->thread;
    struct sched_times before;
    struct sched_times after;
    uint64_t start_ns = clock_now_ns();
    if (!host->read_times(host, thread, &before))
        return true;
    sampler->quickest_read_ns =
        min_u64(clock_now_ns() - start_ns, sampler->quickest_read_ns ?: NEVER);
    enum preemption_outcome outcome = preemption_try(&pursuit->preemption, thread, host->own_cpus);
    if (outcome == PREEMPTION_MISSED || caution_forbids_stop(thread))
        return false;
    /* sprof is most likely to lose its CPU as a call returns, and the counts are then old. */
    start_ns = clock_now_ns();
    if (!host->read_times(host, thread, &after))
        return true;
    return after.slices == before.slices && is_prompt(sampler, clock_now_ns() - start_ns);
}

static enum request_outcome preempt_and_stop(struct ptrace_sampler *sampler,
                                             const struct sample_request *request,
                                             enum stop_advice need)
{
    struct thread *thread = request->thread;
    uint64_t start_ns = clock_now_ns();
    struct pursuit pursuit = {.sampler = sampler, .thread = thread};
    enum preemption_outcome outcome =
        preemption_try(&pursuit.preemption, thread, sampler->host->host.own_cpus);
    if (pursuit.preemption.has_moved)
        discount_preemption(sampler, request);
    bool may_stop = outcome == PREEMPTION_FORBIDDEN && need == STOP_BEST_PREEMPTED;
    if (outcome == PREEMPTION_MADE)
        may_stop = caution_look(sampler->host, thread, start_ns).stop < STOP_NOT_NOW;
    else if (outcome == PREEMPTION_FORBIDDEN && !may_stop)
        caution_see_forbidden_preemption(sampler->host, thread, start_ns);
    struct last_look look = {is_safe_to_interrupt, &pursuit};
    /* The thread may run on during that look, and could not be traced by its own program then. */
    bool needs_look = caution_has_calls_at_risk(thread);
    int errnum = may_stop ? ask_to_stop(sampler, thread, needs_look ? &look : NULL) : 0;
    preemption_end(&pursuit.preemption);
    uint64_t cost_ns = clock_now_ns() - start_ns;
    caution_hold_off(thread, start_ns + min_u64(cost_ns * COST_FACTOR, PREEMPTED_HOLD_OFF_NS));
    enum request_outcome result = may_stop ? await_stop(sampler, request, errnum) : SAMPLE_DECLINED;
    tracee_of(thread)->was_missed = result == SAMPLE_DECLINED && outcome != PREEMPTION_FORBIDDEN;
    return result;
}

/* Most forks run exec at once, and a set-user-ID program gets no rights if it is seized then. */
static bool is_fresh_fork(struct ptrace_sampler *sampler, struct thread *thread)
{
    struct host *host = &sampler->host->host;
    struct task_stat stat;
    struct sched_times times;
    return has_other_parent(sampler, thread) && geteuid() != 0 &&
           procfs_stat(thread->tid, thread->tid, &stat) && !stat.has_run_exec &&
           host->read_times(host, thread, &times) && times.cpu_ns < FRESH_FORK_NS;
}

enum request_outcome ptrace_request(struct sampler *base, const struct sample_request *request)
{
    struct ptrace_sampler *sampler = (struct ptrace_sampler *)base;
    struct thread *thread = request->thread;
    if (!tracee_of(thread)->stops && !thread_is_main(thread))
        sampler->host->host.refresh(&sampler->host->host, thread, false, 0);
    /* A stop would end the request that a worker of io_uring is serving, and show no stack. */
    if (thread->is_kernel_only || stopper_holds(&sampler->stopper, thread->tid))
        return SAMPLE_DECLINED;
    if (!tracee_of(thread)->is_past_fork && is_fresh_fork(sampler, thread))
        return SAMPLE_DECLINED;
    tracee_of(thread)->is_past_fork = true;
    tracee_of(thread)->slices = request->asks_if_queued ? request->times.slices : 0;
    struct advice advice = caution_look(sampler->host, thread, request->time_ns);
    switch (advice.stop) {
    case STOP_FREELY:
        return await_stop(sampler, request, ask_to_stop(sampler, thread, NULL));
    case STOP_BEST_PREEMPTED:
    case STOP_ONLY_PREEMPTED:
        return preempt_and_stop(sampler, request, advice.stop);
    default:
        return forgo_stop(sampler, thread, advice);
    }
}
