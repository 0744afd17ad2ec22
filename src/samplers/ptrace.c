#include "samplers/ptrace.h"

#include <errno.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "samplers/caution.h"
#include "samplers/stop.h"
#include "target/access.h"

/* A thread on another CPU stops within microseconds, far sooner than sprof could sleep and wake. */
#define SPIN_NS (40 * MICROSECOND)
#define STUCK_STOP_NS (20 * MILLISECOND)
#define UNASKED_STOP_INTERVAL_NS (50 * MILLISECOND)
#define RELEASE_TIMEOUT_NS SECOND
#define DENIED_HOLD_OFF_NS (50 * MILLISECOND)
#define FOREIGN_HOLD_OFF_NS SECOND

enum {
    LARGE_COPY_BYTES = 64 << 10,
    COPY_COST_FACTOR = 10, /* large copies take at most this fraction of a thread's time */
    MOST_REFUSALS = 3,
    ERESTART_RESTARTBLOCK = 516, /* the kernel's own code for "go on as restart_syscall" */
};

struct tracee {
    uint64_t requested_ns;
    uint64_t slices;   /* at that time, if the request asks whether it was queued; or 0 */
    unsigned refusals; /* seizes denied in a row */
    struct caution caution;
};

/* Copied from a stopped thread, and not passed on yet. */
struct capture {
    struct thread *thread;
    struct stopped_thread state;
    struct stack_buffer stack;
    uint64_t time_ns;
    bool did_exec, was_queued;
};

struct ptrace_sampler {
    struct sampler base;
    struct proc_host *host;
    struct children *children;
    uint64_t period_ns, collected_ns;
    struct stopper stopper;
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
    if (stop.exec_from) /* a short program would be gone soon after its release */
        note_withheld_rights(sampler, stop.tid);
    stop_release(&sampler->stopper, &stop, is_readable ? &capture->state : NULL);
    if (!is_wanted)
        return;
    if (capture->stack.copy.windows[0].size > LARGE_COPY_BYTES) {
        uint64_t cost_ns = clock_now_ns() - capture->time_ns;
        caution_hold_off(&tracee_of(thread)->caution,
                         capture->time_ns + cost_ns * COPY_COST_FACTOR);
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
        caution_hold_off(&tracee->caution, capture->time_ns + FOREIGN_HOLD_OFF_NS);
    } else if (caution_learn_from_stop(&tracee->caution, thread->tid, state, capture->time_ns,
                                       sampler->period_ns)) {
        sampler_report(&sampler->base, (struct sampler_event){CALL_SHORTENED, .count = 1});
    }
    sampler_deliver(&sampler->base, &sample);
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
    caution_hold_off(&tracee->caution, request->time_ns + DENIED_HOLD_OFF_NS);
    return SAMPLE_DENIED;
}

static enum request_outcome request_sample(struct sampler *base,
                                           const struct sample_request *request)
{
    struct ptrace_sampler *sampler = (struct ptrace_sampler *)base;
    struct thread *thread = request->thread;
    struct tracee *tracee = tracee_of(thread);
    if (stopper_holds(&sampler->stopper, thread->tid))
        return SAMPLE_DECLINED;
    enum request_outcome outcome = caution_examine(&tracee->caution, &sampler->host->host, request);
    if (outcome != SAMPLE_COMES)
        return outcome;
    tracee->requested_ns = clock_now_ns();
    tracee->slices = request->asks_if_queued ? request->times.slices : 0;
    int errnum = stop_request(&sampler->stopper, thread->process->pid, thread->tid);
    if (errnum)
        return judge_refusal(sampler, request, errnum);
    tracee->refusals = 0;
    bool is_on_another_cpu = thread->cpu != sched_getcpu();
    do {
        serve(sampler);
        arch_relax();
    } while (is_on_another_cpu && stopper_holds(&sampler->stopper, thread->tid) &&
             clock_now_ns() < tracee->requested_ns + SPIN_NS);
    return SAMPLE_COMES;
}

/* A thread that does not stop for long is in a wait of its own, which no signal ends. */
static bool holds(struct sampler *base, struct thread *thread, uint64_t now_ns)
{
    return stopper_holds(&((struct ptrace_sampler *)base)->stopper, thread->tid) &&
           now_ns - tracee_of(thread)->requested_ns < STUCK_STOP_NS;
}

static void see_wait(struct sampler *base, struct thread *thread, const struct blocked_call *call)
{
    (void)base;
    caution_learn_from_wait(&tracee_of(thread)->caution, thread, call);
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
    stopper_deinit(&sampler->stopper);
    free(sampler);
}

struct sampler *ptrace_sampler_create(struct proc_host *host, struct children *children,
                                      uint64_t period_ns)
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
                                       .children = children,
                                       .period_ns = period_ns};
    stopper_init(&sampler->stopper);
    children->has_tracer = true;
    return &sampler->base;
}
