/* Samples a running thread: seize, interrupt, copy, detach; and only then unwind. */
#include <errno.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "engine/state.h"
#include "engine/syscalls.h"
#include "target/access.h"

/* A thread on another CPU stops within microseconds, far sooner than sprof could sleep and wake. */
#define SPIN_NS (40 * MICROSECOND)
#define AT_ONCE_NS (200 * MICROSECOND)
#define WRITE_WATCH_NS (100 * MICROSECOND)
#define MAX_WEIGHT_NS (100 * MILLISECOND)
#define REFUSED_PAUSE_NS (50 * MILLISECOND)

enum {
    CARRY_PERIODS = 32,
    COPY_COST_FACTOR = 10, /* copying takes at most this fraction of a thread's time */
    SMALL_STACKS_FOR_PERF = 5000,
    MOST_REFUSALS = 3,
    ERESTART_RESTARTBLOCK = 516,
};

uint64_t ptrace_write_count(const struct thread *thread)
{
    char text[256];
    const char *line =
        procfs_read(text, sizeof text, "%d/task/%d/io", thread->process->pid, thread->tid)
            ? strstr(text, "syscw:")
            : NULL;
    return line ? strtoull(line + strlen("syscw:"), NULL, 10) + 1 : 0;
}

/* The weight of a sample at `time_ns`: the CPU time gained, but no more than its span. */
static uint64_t claim_cpu(struct engine *engine, struct thread *thread, uint64_t time_ns)
{
    struct watch *watch = thread->watch;
    uint64_t span_ns = excess(time_ns, watch->span_from_ns);
    uint64_t scale =
        engine->config.choice.mode == THREADS_MONTE_CARLO ? engine->tasks->threads.count : 1;
    uint64_t carry_ns = CARRY_PERIODS * engine->period_ns * scale;
    watch->span_from_ns = time_ns;
    watch_read_times(engine, thread, &watch->times);
    return budget_claim(&watch->cpu_budget, watch->times.cpu_ns,
                        min_u64(span_ns, max_u64(MAX_WEIGHT_NS, carry_ns)), carry_ns);
}

/* A stop ends a long write to a pipe or socket early. A thread that makes such writes is not
 * stopped while it is known to be in one: its stack is known anyway. */
static bool is_in_long_write(struct engine *engine, struct thread *thread, uint64_t now_ns)
{
    struct watch *watch = thread->watch;
    if (watch->blocked_write && watch->blocked_write == ptrace_write_count(thread)) {
        uint64_t weight_ns = claim_cpu(engine, thread, now_ns);
        if (weight_ns)
            sample_running(engine, thread, watch->blocked_write_stack, now_ns, weight_ns);
        return true;
    }
    watch->blocked_write = 0;
    struct blocked_call call;
    bool blocked = false;
    while (!blocked && clock_now_ns() < now_ns + WRITE_WATCH_NS)
        if (!watch_read_call(engine, thread, &blocked, &call))
            return true;
    if (blocked)
        waits_look(engine, thread, clock_now_ns());
    return blocked;
}

/* procfs calls a thread that waits for a CPU "running" too. Stopping it again and again would
 * keep it from ever getting one. */
static bool has_run_since_stop(struct engine *engine, struct thread *thread)
{
    const struct watch *watch = thread->watch;
    struct sched_times times;
    return watch->was_on_cpu ||
           (watch_read_times(engine, thread, &times) &&
            (times.slices != watch->times.slices || times.cpu_ns != watch->cpu_budget.counted_ns));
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
    /* A thread that is on its way out is refused too, but not again and again. */
    if (errnum == ESRCH || procfs_has_ended(thread->process->pid, thread->tid, &stat) ||
        ++thread->watch->refusals < MOST_REFUSALS)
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
        !has_run_since_stop(engine, thread) ||
        (watch->writes_long && is_in_long_write(engine, thread, now_ns)))
        return;
    watch->requested_ns = clock_now_ns();
    int errnum = stop_request(&engine->stopper, thread->process->pid, thread->tid);
    if (errnum) {
        handle_refusal(engine, thread, errnum, now_ns);
        return;
    }
    watch->refusals = 0;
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

/* The kernel withholds a set-user-ID program's rights if it is traced at the moment of exec. */
static void check_privileged_exec(struct engine *engine, const struct thread *thread)
{
    AUTO_FREE char *path = easprintf("/proc/%d/exe", thread->tid);
    struct stat status;
    struct task_stat task;
    if (geteuid() != 0 &&
        (stat(path, &status) != 0 ? errno == EACCES : status.st_mode & (S_ISUID | S_ISGID)) &&
        procfs_stat(thread->process->pid, thread->tid, &task))
        spr_write_note(
            engine->output.writer, 0,
            "%s is set-user-ID, and started without its rights because a sample fell on its "
            "exec; use --no-children, or run sprof as root",
            task.name);
}

static void note_side_effects(struct engine *engine, const struct capture *capture)
{
    const struct stopped_thread *state = &capture->state;
    struct watch *watch = capture->thread->watch;
    if (capture->did_exec)
        check_privileged_exec(engine, capture->thread);
    if (state->result == -ERESTART_RESTARTBLOCK && state->syscall != SYS_restart_syscall)
        watch->restarted_syscall = state->syscall;
    if (syscall_was_shortened(capture->thread->tid, state->syscall, state->arguments,
                              state->result)) {
        engine->shortened_calls++;
        watch->writes_long |= syscall_is_long_write(state->syscall, state->arguments);
    }
}

/* A thread that perf events handed over goes back once its stacks have long been small. */
static void consider_return_to_perf(struct engine *engine, const struct capture *capture)
{
    struct watch *watch = capture->thread->watch;
    uint64_t depth = engine->stacks.walk.last_sp - capture->state.regs.value[ARCH_REG_SP];
    watch->small_stacks = depth < PERF_STACK_BYTES / 2 ? watch->small_stacks + 1 : 0;
    if (watch->small_stacks >= SMALL_STACKS_FOR_PERF)
        return_to_perf(engine, watch);
}

static void turn_into_sample(struct engine *engine, const struct capture *capture)
{
    struct thread *thread = capture->thread;
    if (!capture->state.native) {
        note_foreign(engine, thread);
        thread->watch->next_stop_ns = capture->time_ns + SECOND;
        return;
    }
    note_side_effects(engine, capture);
    uint32_t stack = stack_from_buffer(engine, thread, &capture->state.regs, &capture->stack);
    bool loading = walk_is_loading(engine, thread);
    if (!stack && !loading) {
        engine->counts.discarded++;
        return;
    }
    uint64_t weight_ns = claim_cpu(engine, thread, capture->time_ns);
    watch_refresh_name(engine, thread, capture->time_ns);
    if (thread->watch->cpu >= 0)
        CPU_SET((size_t)thread->watch->cpu, &engine->busy_cpus);
    consider_return_to_perf(engine, capture);
    if (capture->did_exec)
        stack = stacks_intern_pseudo(&engine->stacks, SPR_FRAME_EXEC);
    if (loading)
        engine->counts.loading_cpu_ns += weight_ns;
    else if (weight_ns)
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
        thread_end(thread, clock_now_ns());
    child_reap(&engine->stopper, event->tid);
    if (event->tid == engine->tasks->root_pid && !engine->root_exited) {
        engine->root_exited = true;
        engine->exit_status = event->exit_status;
    }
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
