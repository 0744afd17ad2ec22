#include "samplers/ptrace.h"

#include <errno.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "samplers/caution.h"
#include "samplers/preemption.h"
#include "samplers/rivals.h"
#include "samplers/stop.h"
#include "samplers/urings.h"
#include "target/access.h"

/* A thread on another CPU stops within microseconds, far sooner than sprof could sleep and wake. */
#define SPIN_NS (40 * MICROSECOND)
#define LONGEST_READ_NS (20 * MICROSECOND)
#define STUCK_STOP_NS (20 * MILLISECOND)
#define UNASKED_STOP_INTERVAL_NS (50 * MILLISECOND)
#define RELEASE_TIMEOUT_NS SECOND
#define DENIED_HOLD_OFF_NS (50 * MILLISECOND)
/* At most: a preemption that takes long was spent waiting for the CPU, at no cost to the thread. */
#define PREEMPTED_HOLD_OFF_NS (5 * MILLISECOND)
#define FOREIGN_HOLD_OFF_NS SECOND

enum {
    LARGE_COPY_BYTES = 64 << 10,
    COST_FACTOR = 10, /* large copies and preemptions take a tenth of a thread's time at most */
    MOST_REFUSALS = 3,
    YOUNG_STOPS = 100,           /* most exits are those of processes that have had fewer */
    ERESTART_RESTARTBLOCK = 516, /* the kernel's own code for "go on as restart_syscall" */
};

struct tracee {
    uint64_t requested_ns;
    uint64_t slices; /* at that time, if the request asks whether it was queued; or 0 */
    uint64_t stops;
    unsigned refusals; /* seizes denied in a row */
};

/* Copied from a stopped thread, and not passed on yet. */
struct capture {
    struct thread *thread;
    struct stopped_thread state;
    struct stack_buffer stack;
    uint64_t time_ns;
    enum shortfall shortfall;
    bool did_exec, was_queued;
};

struct ptrace_sampler {
    struct sampler base;
    struct proc_host *host;
    struct children *children;
    uint64_t collected_ns;
    struct stopper stopper;
    struct stack_buffer presumed_stack;
    VEC(struct capture) captures;
    size_t capture_count; /* those in use; the rest keep their buffers */
};

static struct tracee *tracee_of(struct thread *thread)
{
    static const struct attachment_type type = {.size = sizeof(struct tracee)};
    return attachment_get(&thread->attachments, &type);
}

/* The kernel withholds a set-user-ID program's rights if it is traced at the moment of exec. */
static void note_withheld_rights(const struct ptrace_sampler *sampler, pid_t pid)
{
    AUTO_FREE char *path = easprintf("/proc/%d/exe", pid);
    struct stat status;
    bool is_privileged =
        stat(path, &status) != 0 ? errno == EACCES : status.st_mode & (S_ISUID | S_ISGID);
    if (!is_privileged || geteuid() == 0)
        return;
    struct task_stat task = {.name = "a child"};
    procfs_stat(pid, pid, &task);
    notes_add(sampler->host->notes,
              "%s is set-user-ID, and started without its rights because a sample fell on its "
              "exec; use --no-children, or run sprof as root",
              task.name);
}

/* A thread that had no CPU has had to be given one, in order to stop. */
static bool was_queued(const struct ptrace_sampler *sampler, struct thread *thread)
{
    struct host *host = &sampler->host->host;
    uint64_t slices = tracee_of(thread)->slices;
    struct sched_times times;
    return slices && host->read_times(host, thread, &times) && times.slices != slices;
}

static enum shortfall shortfall_of(const struct stop *stop, const struct capture *capture)
{
    const struct stopped_thread *state = &capture->state;
    if (!state->native || !stop_is_for_sample_alone(stop))
        return SHORTFALL_NONE;
    struct system_call call = {stop->tid, state->syscall, state->arguments, &capture->stack.copy};
    return transfer_shortfall(&call, state->result);
}

/* All that is done while a thread is stopped. */
static void capture_and_release(struct ptrace_sampler *sampler, struct stop stop)
{
    vec_extend(&sampler->captures, sampler->capture_count + 1);
    struct capture *capture = &sampler->captures.items[sampler->capture_count];
    struct thread *thread = tasks_thread(sampler->host->tasks, stop.tid);
    capture->time_ns = clock_now_ns();
    bool is_readable = arch_read_stopped(stop.tid, &capture->state);
    bool is_wanted = is_readable && thread && !thread->ended_ns;
    if (is_wanted)
        copy_plan_read(thread, capture->state.regs.value[ARCH_REG_SP], &capture->stack);
    capture->was_queued = is_wanted && was_queued(sampler, thread);
    capture->shortfall = is_wanted ? shortfall_of(&stop, capture) : SHORTFALL_NONE;
    if (capture->shortfall == SHORTFALL_REPEATABLE)
        stop_repeat_call(&stop);
    else if (capture->shortfall == SHORTFALL_FINAL)
        transfer_clean_up(thread->process->pid, capture->state.syscall, capture->state.arguments);
    if (stop.exec_from) /* a short program would be gone soon after its release */
        note_withheld_rights(sampler, stop.tid);
    stop_release(&sampler->stopper, &stop, is_readable ? &capture->state : NULL);
    if (!is_wanted)
        return;
    if (capture->stack.copy.windows[0].size > LARGE_COPY_BYTES) {
        uint64_t cost_ns = clock_now_ns() - capture->time_ns;
        caution_hold_off(thread, capture->time_ns + cost_ns * COST_FACTOR);
    }
    capture->thread = thread;
    capture->did_exec = stop.exec_from;
    sampler->capture_count++;
}

static enum cpu_mode mode_of(const struct stopped_thread *state)
{
    if (state->syscall >= 0)
        return IN_CALL;
    return state->may_be_in_fault ? IN_FAULT : IN_USER_CODE;
}

static void pass_on(struct ptrace_sampler *sampler, const struct capture *capture)
{
    const struct stopped_thread *state = &capture->state;
    struct thread *thread = capture->thread;
    struct tracee *tracee = tracee_of(thread);
    struct raw_sample sample = {.thread = thread,
                                .time_ns = capture->time_ns,
                                .state = THREAD_RUNNING,
                                .contents = capture->did_exec ? RAW_JUST_EXECED : RAW_USER_STACK,
                                .regs = &state->regs,
                                .stack = &capture->stack.copy,
                                .buffer = &capture->stack,
                                .cpu = -1,
                                .syscall = state->syscall,
                                .mode = mode_of(state),
                                .was_queued = capture->was_queued,
                                .is_restarted = state->result == -ERESTART_RESTARTBLOCK &&
                                                state->syscall != SYS_restart_syscall,
                                .delay_ns = capture->time_ns - tracee->requested_ns};
    if (!state->native) {
        sample.contents = RAW_FOREIGN;
        sampler_deliver(&sampler->base, &sample);
        caution_hold_off(thread, capture->time_ns + FOREIGN_HOLD_OFF_NS);
        return;
    }
    sampler_deliver(&sampler->base, &sample);
    caution_learn_from_stop(sampler->host, thread, state, &capture->stack.copy, capture->shortfall);
    rivals_look_for(thread->process, state->regs.value[ARCH_REG_PC], sampler->host->notes,
                    capture->time_ns);
}

static void answer_events(struct ptrace_sampler *sampler)
{
    for (siginfo_t event; children_peek(&event);) {
        if (child_event_is_stop(&event)) {
            capture_and_release(sampler, stop_take(&event));
        } else {
            children_reap(sampler->children, &event);
            stopper_forget(&sampler->stopper, event.si_pid);
        }
    }
}

/* Unwinding takes a while, so every stopped thread is let go before each sample is passed on. */
static void serve(struct ptrace_sampler *sampler)
{
    answer_events(sampler);
    for (size_t i = 0; i < sampler->capture_count; i++) {
        pass_on(sampler, &sampler->captures.items[i]);
        if (sampler->stopper.held.count)
            answer_events(sampler);
    }
    sampler->capture_count = 0;
}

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
                                .is_presumed = true};
    if (advice.site) {
        regs = advice.site->regs;
        sample.syscall = advice.site->syscall;
        if (!copy_plan_read(thread, regs.value[ARCH_REG_SP], stack) ||
            !site_is_in_copy(advice.site, &stack->copy))
            return SAMPLE_DECLINED;
    } else if (advice.is_submitting) {
        sample.contents = RAW_KERNEL_ONLY;
        sample.syscall = URING_ENTER_CALL;
    } else {
        return advice.stop == STOP_NEVER ? SAMPLE_DENIED : SAMPLE_DECLINED;
    }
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
        serve(sampler);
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
    struct proc_host *host;
    struct thread *thread;
    struct preemption preemption;
};

/* The count of slices shows that no other CPU has taken the thread over during the look. */
static bool is_safe_to_interrupt(void *context)
{
    struct pursuit *pursuit = context;
    struct host *host = &pursuit->host->host;
    struct thread *thread = pursuit->thread;
    struct sched_times before;
    struct sched_times after;
    if (!host->read_times(host, thread, &before))
        return true;
    enum preemption_outcome outcome =
        preemption_try(&pursuit->preemption, thread, pursuit->host->host.own_cpus);
    if (outcome == PREEMPTION_MISSED || caution_forbids_stop(thread))
        return false;
    /* sprof is most likely to lose its CPU as a call returns, and the counts are then old. */
    uint64_t start_ns = clock_now_ns();
    if (!host->read_times(host, thread, &after))
        return true;
    return after.slices == before.slices && clock_now_ns() < start_ns + LONGEST_READ_NS;
}

static enum request_outcome preempt_and_stop(struct ptrace_sampler *sampler,
                                             const struct sample_request *request,
                                             enum stop_advice need)
{
    struct thread *thread = request->thread;
    uint64_t start_ns = clock_now_ns();
    struct pursuit pursuit = {.host = sampler->host, .thread = thread};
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
    int errnum = may_stop ? ask_to_stop(sampler, thread, &look) : 0;
    preemption_end(&pursuit.preemption);
    uint64_t cost_ns = clock_now_ns() - start_ns;
    caution_hold_off(thread, start_ns + min_u64(cost_ns * COST_FACTOR, PREEMPTED_HOLD_OFF_NS));
    return may_stop ? await_stop(sampler, request, errnum) : SAMPLE_DECLINED;
}

static enum request_outcome request_sample(struct sampler *base,
                                           const struct sample_request *request)
{
    struct ptrace_sampler *sampler = (struct ptrace_sampler *)base;
    struct thread *thread = request->thread;
    if (!tracee_of(thread)->stops && !thread_is_main(thread))
        sampler->host->host.refresh(&sampler->host->host, thread, false, 0);
    /* A stop would end the request that a worker of io_uring is serving, and show no stack. */
    if (thread->is_kernel_only || stopper_holds(&sampler->stopper, thread->tid))
        return SAMPLE_DECLINED;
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

/* A thread that does not stop for long is in a wait of its own, which no signal ends. */
static bool holds(struct sampler *base, struct thread *thread, uint64_t now_ns)
{
    return stopper_holds(&((struct ptrace_sampler *)base)->stopper, thread->tid) &&
           now_ns - tracee_of(thread)->requested_ns < STUCK_STOP_NS;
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
    serve(sampler);
    stopper_check(&sampler->stopper, until_ns);
}

static uint64_t prepare_to_sleep(struct sampler *base, bool at_full_rate)
{
    (void)at_full_rate;
    struct ptrace_sampler *sampler = (struct ptrace_sampler *)base;
    if (stopper_prepare_to_sleep(&sampler->stopper))
        serve(sampler);
    return NEVER;
}

static void let_go(struct sampler *base, bool for_good)
{
    struct ptrace_sampler *sampler = (struct ptrace_sampler *)base;
    uint64_t deadline_ns = clock_now_ns() + RELEASE_TIMEOUT_NS;
    serve(sampler);
    while (stopper_check(&sampler->stopper, clock_now_ns()) && clock_now_ns() < deadline_ns) {
        nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND}, NULL);
        serve(sampler);
    }
    if (!for_good)
        return;
    stopper_announce_stops(&sampler->stopper, true);
    sampler->children->has_tracer = sampler->stopper.held.count;
}

static void destroy(struct sampler *base)
{
    struct ptrace_sampler *sampler = (struct ptrace_sampler *)base;
    vec_each(capture, &sampler->captures)
        stack_buffer_deinit(&capture->stack);
    vec_deinit(&sampler->captures);
    stack_buffer_deinit(&sampler->presumed_stack);
    stopper_deinit(&sampler->stopper);
    free(sampler);
}

struct sampler *ptrace_sampler_create(struct proc_host *host, struct children *children)
{
    static const struct sampler_ops ops = {.request = request_sample,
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
