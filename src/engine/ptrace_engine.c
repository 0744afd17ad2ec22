/* Samples a running thread: seize, interrupt, copy, detach; and only then unwind. */
#include <errno.h>

#include "engine/state.h"
#include "target/access.h"

/* A thread on another CPU stops within microseconds, far sooner than sprof could sleep and wake. */
#define SPIN_NS (40 * MICROSECOND)
#define AT_ONCE_NS (200 * MICROSECOND)
#define WAKING_NS (30 * MICROSECOND)
#define MAX_WEIGHT_NS (100 * MILLISECOND)
#define REFUSED_PAUSE_NS (50 * MILLISECOND)

enum {
    COPY_COST_FACTOR = 10, /* copying takes at most this fraction of a thread's time */
    SMALL_STACKS_FOR_PERF = 5000,
    MOST_REFUSALS = 3,
};

/* Most threads that live for less than a period are never looked at. One that is caught stands for
 * them too, so it may claim what its process has used and no sample has claimed. */
static uint64_t claim_for_unseen(struct process *process, uint64_t span_ns, uint64_t carry_ns)
{
    clockid_t clock;
    if (!span_ns || clock_getcpuclockid(process->pid, &clock) != 0)
        return 0;
    return budget_claim(&process->unseen, excess(clock_read_ns(clock), process->claimed_ns),
                        span_ns, carry_ns);
}

uint64_t ptrace_claim_cpu(struct engine *engine, struct thread *thread, uint64_t time_ns,
                          bool in_call)
{
    struct watch *watch = thread->watch;
    uint64_t scale =
        engine->config.choice.mode == THREADS_MONTE_CARLO ? engine->tasks->threads.count : 1;
    uint64_t carry_ns = CARRY_PERIODS * engine->period_ns * scale;
    uint64_t span_ns =
        min_u64(excess(time_ns, watch->span_from_ns), max_u64(MAX_WEIGHT_NS, carry_ns));
    struct sched_times earlier = watch->times;
    watch_read_times(engine, thread, &watch->times);
    watch->is_contended = watch->times.queued_ns > earlier.queued_ns + span_ns / 4;
    /* A thread that was still queued for a CPU after a wait has only finished that call. */
    uint64_t gained_ns = excess(watch->times.cpu_ns, earlier.cpu_ns);
    if (in_call && gained_ns < WAKING_NS)
        span_ns = gained_ns;
    watch->span_from_ns = time_ns;
    bool is_newborn = !watch->cpu_budget.counted_ns && watch->times.cpu_ns < engine->period_ns;
    uint64_t own_ns = budget_claim(&watch->cpu_budget, watch->times.cpu_ns, span_ns, carry_ns);
    thread->process->claimed_ns += own_ns;
    return own_ns + (is_newborn && !thread_is_main(thread)
                         ? claim_for_unseen(thread->process, span_ns - own_ns, carry_ns)
                         : 0);
}

/* procfs calls a thread that waits for a CPU "running" too. Stopping it again and again would
 * keep it from ever getting one. */
static bool has_run_since_stop(struct engine *engine, struct thread *thread)
{
    const struct watch *watch = thread->watch;
    struct sched_times times;
    if (watch->was_on_cpu && !watch->is_contended)
        return true;
    if (!watch_read_times(engine, thread, &times))
        return false;
    uint64_t gained_ns = excess(times.cpu_ns, watch->cpu_budget.counted_ns);
    bool is_due = gained_ns + watch->cpu_budget.unclaimed_ns >= engine->period_ns * 3 / 4;
    return (gained_ns || times.slices != watch->times.slices) && (is_due || !watch->is_contended);
}

static void return_to_perf(const struct engine *engine, struct watch *watch)
{
    if (!engine->has_perf)
        return;
    watch->by_ptrace = false;
    watch->switched_ns = clock_now_ns();
}

static void handle_refusal(struct engine *engine, struct thread *thread, int errnum,
                           uint64_t now_ns)
{
    struct task_stat stat;
    /* A held thread that runs exec takes over this id before it stops. One that is on its way out
     * is refused too, but not again and again. */
    if (errnum == ESRCH || procfs_has_ended(thread->process->pid, thread->tid, &stat) ||
        is_seized(thread->tid) || ++thread->watch->refusals < MOST_REFUSALS)
        return;
    AUTO_FREE char *barrier = access_explain_denial(thread->tid);
    spr_write_note(engine->output.writer, 0, "%s could not be stopped for a sample: %s", stat.name,
                   barrier);
    engine->counts.discarded++;
    thread->watch->next_stop_ns = now_ns + REFUSED_PAUSE_NS;
    return_to_perf(engine, thread->watch);
}

void ptrace_sample(struct engine *engine, struct thread *thread, uint64_t now_ns)
{
    struct watch *watch = thread->watch;
    if (now_ns < watch->next_stop_ns || stopper_holds(&engine->stopper, thread->tid) ||
        !has_run_since_stop(engine, thread) || stop_would_harm(engine, thread, now_ns))
        return;
    watch->requested_ns = clock_now_ns();
    int errnum = stop_request(&engine->stopper, thread->process->pid, thread->tid);
    if (errnum) {
        handle_refusal(engine, thread, errnum, now_ns);
        return;
    }
    watch->refusals = 0;
    engine->lively_until_ns = max_u64(engine->lively_until_ns, now_ns + LIVELY_NS);
    bool may_spin = watch->cpu != sched_getcpu();
    do {
        ptrace_service(engine);
        arch_relax();
    } while (may_spin && stopper_holds(&engine->stopper, thread->tid) &&
             clock_now_ns() < watch->requested_ns + SPIN_NS);
}

/* All that is done while a thread is stopped. */
static void capture_and_release(struct engine *engine, const struct child_event *event)
{
    vec_extend(&engine->captures, engine->capture_count + 1);
    struct capture *capture = &engine->captures.items[engine->capture_count];
    struct thread *thread = tasks_thread(engine->tasks, event->tid);
    capture->time_ns = clock_now_ns();
    bool readable = arch_read_stopped(event->tid, &capture->state);
    bool wanted = readable && thread && thread->watch && !thread->ended_ns && engine->active &&
                  thread->watch->epoch == engine->epoch;
    if (wanted)
        copy_plan_read(&thread->watch->plan, event->tid, capture->state.regs.value[ARCH_REG_SP],
                       &capture->stack);
    stop_release(&engine->stopper, event, readable ? &capture->state : NULL);
    if (!wanted)
        return;
    struct watch *watch = thread->watch;
    watch->was_on_cpu = capture->time_ns - watch->requested_ns < AT_ONCE_NS;
    if (capture->stack.copy.windows[0].size > PERF_STACK_BYTES)
        watch->next_stop_ns =
            capture->time_ns + (clock_now_ns() - capture->time_ns) * COPY_COST_FACTOR;
    capture->thread = thread;
    capture->did_exec = event->exec_from;
    engine->capture_count++;
}

/* A thread that perf events handed over goes back once its stacks have long been small. */
static void consider_return_to_perf(struct engine *engine, const struct capture *capture)
{
    struct watch *watch = capture->thread->watch;
    uint64_t depth = engine->stacks.walk.last_sp - capture->state.regs.value[ARCH_REG_SP];
    watch->small_stacks = depth < PERF_STACK_BYTES / 2 ? watch->small_stacks + 1 : 0;
    if (watch->small_stacks < SMALL_STACKS_FOR_PERF)
        return;
    return_to_perf(engine, watch);
    capture->thread->process->deep_threads = 0;
}

static void turn_into_sample(struct engine *engine, const struct capture *capture)
{
    struct thread *thread = capture->thread;
    if (!capture->state.native) {
        if (!engine->has_perf)
            tasks_refresh(engine->tasks, thread); /* for its name since the exec */
        note_foreign(engine, thread);
        thread->watch->next_stop_ns = capture->time_ns + SECOND;
        return;
    }
    stop_review(engine, capture);
    uint32_t stack = stack_from_buffer(engine, thread, &capture->state.regs, &capture->stack);
    bool loading = walk_is_loading(engine, thread);
    /* A sample that is discarded takes its time with it, or the next one would get that. */
    uint64_t weight_ns =
        ptrace_claim_cpu(engine, thread, capture->time_ns, capture->state.syscall >= 0);
    watch_refresh_name(engine, thread, capture->time_ns);
    if (thread->watch->cpu >= 0)
        CPU_SET((size_t)thread->watch->cpu, &engine->busy_cpus);
    consider_return_to_perf(engine, capture);
    if (capture->did_exec)
        stack = stacks_intern_pseudo(&engine->stacks, SPR_FRAME_EXEC);
    if (loading)
        engine->counts.loading_cpu_ns += weight_ns;
    else if (stack && weight_ns)
        sample_running(engine, thread, stack, capture->time_ns, weight_ns);
    else
        engine->counts.discarded++;
}

static void reap(struct engine *engine, const struct child_event *event)
{
    struct process *process = tasks_process(engine->tasks, event->tid);
    struct thread *thread = tasks_thread(engine->tasks, event->tid);
    if (process)
        tasks_count_cpu(engine->tasks, process);
    if (thread)
        thread_end(engine->tasks, thread, clock_now_ns());
    child_reap(&engine->stopper, event->tid);
    if (event->tid == engine->tasks->root_pid && engine->exit_status < 0)
        engine->exit_status = event->exit_status;
}

void ptrace_service(struct engine *engine)
{
    for (size_t done = 0;; done++) {
        /* Every stopped thread is let go before each walk. */
        struct child_event event;
        while ((!done || engine->stopper.held.count) && child_event_peek(&event)) {
            if (event.kind == CHILD_STOPPED)
                capture_and_release(engine, &event);
            else
                reap(engine, &event);
        }
        if (done == engine->capture_count)
            break;
        turn_into_sample(engine, &engine->captures.items[done]);
    }
    engine->capture_count = 0;
}
