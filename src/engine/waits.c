/* A waiting thread is never stopped or woken. procfs gives its stack pointer, and its stack keeps
 * still for as long as its scheduler counts do. */
#include <sys/syscall.h>

#include "engine/state.h"
#include "engine/syscalls.h"

void waits_flush(struct engine *engine, struct thread *thread, uint64_t time_ns)
{
    struct watch *watch = thread->watch;
    if (!watch || !watch->wait.stack)
        return;
    if (time_ns) {
        /* Counted at once, so that the next look cannot claim this time again. */
        watch->wait_budget.counted_ns += excess(time_ns, watch->wait.time_ns);
        watch->wait.weight_ns = excess(watch->wait.weight_ns + time_ns, watch->wait.time_ns);
        watch->wait.time_ns = watch->looked_ns = time_ns;
    }
    if (watch->wait.weight_ns)
        engine->output.take_sample(engine->output.context, &watch->wait);
    watch->wait.weight_ns = 0;
}

void waits_end(struct engine *engine, struct thread *thread, uint64_t time_ns)
{
    waits_flush(engine, thread, time_ns);
    if (thread->watch)
        thread->watch->wait.stack = 0;
}

void waits_carry_over(struct engine *engine, struct thread *thread)
{
    struct watch *watch = thread->watch;
    struct trail *trail = &watch->trail;
    bool goes_on = trail->steps.count && vec_last(&trail->steps)->stack == watch->wait.stack &&
                   trail->generation == thread->process->space.generation;
    watch->wait.stack = goes_on ? stacks_intern_trail(&engine->stacks, thread->process, trail) : 0;
    if (goes_on)
        watch->wait.syscall =
            spr_write_string(engine->output.writer, syscall_name(watch->wait_syscall).text);
    else
        trail->steps.count = 0;
}

static bool same_times(const struct sched_times *a, const struct sched_times *b)
{
    return a->slices == b->slices && a->cpu_ns == b->cpu_ns;
}

static uint64_t claim_wait(struct engine *engine, struct watch *watch, uint64_t now_ns,
                           uint64_t span_ns)
{
    return budget_claim(&watch->wait_budget, now_ns - watch->times.cpu_ns - watch->times.queued_ns,
                        span_ns, CARRY_PERIODS * max_u64(engine->period_ns, MILLISECOND));
}

/* Takes the stack of the wait that `call` shows. False if the thread moved meanwhile. */
static bool open_wait(struct engine *engine, struct thread *thread, struct blocked_call *call)
{
    struct watch *watch = thread->watch;
    struct regs regs;
    arch_regs_from_procfs(&regs, call->syscall >= 0 ? call->arguments : NULL, call->sp, call->pc);
    uint32_t stack = 0;
    for (int tries = 0; !stack && tries < 3; tries++) {
        struct sched_times after;
        if (!copy_plan_read(&watch->plan, thread->tid, call->sp, &engine->wait_stack) ||
            !watch_read_times(engine, thread, &after) || !same_times(&watch->times, &after))
            return false;
        stack = stack_from_buffer(engine, thread, &regs, &engine->wait_stack);
    }
    if (!stack || walk_is_loading(engine, thread))
        return false;
    if (call->syscall == SYS_restart_syscall && watch->restarted_syscall)
        call->syscall = watch->restarted_syscall;
    watch->wait_syscall = call->syscall;
    watch->wait = (struct sample){
        .thread = thread,
        .stack = stack,
        .state = SPR_WAITING,
        .syscall = spr_write_string(engine->output.writer, syscall_name(call->syscall).text),
        .idle = syscall_is_idle(thread->tid, call),
    };
    if (watch->by_ptrace)
        stop_learn_from_wait(thread, call, stack);
    return true;
}

/* Ends the wait that the last look saw, and gives how much of `span_ns` that took. Between close
 * looks the time goes to what the later one sees; after a long gap the counts say how much more
 * the wait lasted, and it shares that with a new one. */
static uint64_t close_wait(struct engine *engine, struct thread *thread, uint64_t now_ns,
                           uint64_t span_ns, uint64_t busy_ns, bool waits_again)
{
    struct watch *watch = thread->watch;
    uint64_t tail_ns = 0;
    if (watch->wait.stack && span_ns > 2 * engine->period_ns) {
        tail_ns =
            claim_wait(engine, watch, now_ns, excess(span_ns, busy_ns) / (waits_again ? 2 : 1));
        watch->wait.weight_ns += tail_ns;
        watch->wait.time_ns += tail_ns;
    }
    waits_end(engine, thread, 0);
    return tail_ns;
}

static bool look_after_change(struct engine *engine, struct thread *thread, uint64_t now_ns,
                              uint64_t span_ns, const struct sched_times *times)
{
    struct watch *watch = thread->watch;
    uint64_t busy_ns =
        excess(times->cpu_ns + times->queued_ns, watch->times.cpu_ns + watch->times.queued_ns);
    watch->times = *times;
    struct blocked_call call;
    bool blocked;
    if (!watch_read_call(engine, thread, &blocked, &call))
        return false;
    span_ns -= close_wait(engine, thread, now_ns, span_ns, busy_ns, blocked);
    /* A thread that is found waiting, and has hardly run, is most likely one of a pool. */
    if (watch->seen || times->cpu_ns > MILLISECOND || thread_is_main(thread))
        watch->changed_ns = now_ns;
    watch->blocked = blocked;
    if (!blocked)
        return true;
    watch->span_from_ns = now_ns;
    if (!engine->perf_enabled)
        watch_refresh_name(engine, thread, now_ns);
    if (open_wait(engine, thread, &call)) {
        watch->wait.weight_ns = claim_wait(engine, watch, now_ns, span_ns);
        watch->wait.time_ns = now_ns;
    } else {
        watch->looked_ns = now_ns - min_u64(span_ns, 4 * engine->period_ns); /* for the next look */
    }
    return false;
}

static bool look_for_wait(struct engine *engine, struct thread *thread, uint64_t now_ns)
{
    struct watch *watch = thread->watch;
    uint64_t span_ns = excess(now_ns, watch->looked_ns);
    struct sched_times times;
    if (!watch_read_times(engine, thread, &times))
        return false;
    if (!watch->wait.stack || !same_times(&times, &watch->times))
        return look_after_change(engine, thread, now_ns, span_ns, &times);
    watch->wait.weight_ns += claim_wait(engine, watch, now_ns, span_ns);
    watch->wait.time_ns = watch->span_from_ns = now_ns;
    return false;
}

bool waits_look(struct engine *engine, struct thread *thread, uint64_t now_ns)
{
    struct watch *watch = thread->watch;
    struct blocked_call call;
    bool blocked = watch->blocked;
    bool records_waits = engine->config.choice.mode != THREADS_MONTE_CARLO;
    if ((!blocked || !records_waits) && !watch_read_call(engine, thread, &blocked, &call))
        return false;
    uint64_t previous_ns = watch->looked_ns;
    bool running = !blocked || (records_waits && look_for_wait(engine, thread, now_ns));
    if (blocked && !records_waits)
        watch->span_from_ns = now_ns;
    if (watch->looked_ns == previous_ns)
        watch->looked_ns = now_ns;
    return running;
}
