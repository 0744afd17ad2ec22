/* Copies what a stopped thread holds, lets it go, and makes a raw sample of that. */
#include <errno.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "samplers/caution.h"
#include "samplers/ptrace_state.h"
#include "samplers/rivals.h"

#define FOREIGN_HOLD_OFF_NS SECOND

enum {
    LARGE_COPY_BYTES = 64 << 10,
    LARGE_COPY_FRAMES = 32,
};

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
    if (state->result == -EINTR && state->lacks_arguments)
        return SHORTFALL_FINAL;
    struct system_call call = {stop->tid, state->syscall, state->arguments, &capture->stack.copy};
    enum shortfall shortfall = transfer_shortfall(&call, state->result);
    return shortfall == SHORTFALL_REPEATABLE && state->lacks_arguments ? SHORTFALL_FINAL
                                                                       : shortfall;
}

static bool is_large(const struct capture *capture)
{
    return capture->stack.copy.first.size + capture->stack.other_bytes.count > LARGE_COPY_BYTES ||
           (capture->is_interpreted && capture->interpreted.frames.count > LARGE_COPY_FRAMES);
}

/* The cost is sprof's own CPU time, since the thread that it lets go often takes its CPU. Reading
 * that is a system call, so only a thread whose last copy was large is timed. */
static uint64_t start_timing(struct thread *thread)
{
    return thread && tracee_of(thread)->had_large_copy ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
}

static void limit_cost(struct thread *thread, const struct capture *capture, uint64_t started_ns)
{
    tracee_of(thread)->had_large_copy = is_large(capture);
    if (!started_ns || !is_large(capture))
        return;
    uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns;
    caution_hold_off(thread, capture->time_ns + cost_ns * COST_FACTOR);
}

/* All that is done while a thread is stopped. */
static void capture_and_release(struct ptrace_sampler *sampler, struct stop stop)
{
    vec_extend(&sampler->captures, sampler->capture_count + 1);
    struct capture *capture = &sampler->captures.items[sampler->capture_count];
    struct thread *thread = tasks_thread(sampler->host->tasks, stop.tid);
    capture->time_ns = clock_now_ns();
    uint64_t started_ns = start_timing(thread);
    bool is_readable = arch_read_stopped(stop.tid, &capture->state);
    bool is_wanted = is_readable && thread && !thread->ended_ns;
    if (is_wanted) {
        copy_plan_read(thread, &capture->state.regs, &capture->stack);
        address_space_check_successors(&thread->process->space, stop.tid);
    }
    capture->is_interpreted =
        is_wanted && interpreters_copy(sampler->host->interpreters, thread, &capture->stack.copy,
                                       &capture->interpreted);
    capture->was_queued = is_wanted && was_queued(sampler, thread);
    capture->shortfall = is_wanted ? shortfall_of(&stop, capture) : SHORTFALL_NONE;
    if (capture->shortfall == SHORTFALL_REPEATABLE)
        arch_restart_call(stop.tid, &capture->state, 0, RESTART_ALWAYS);
    else if (capture->shortfall == SHORTFALL_FINAL)
        transfer_clean_up(thread->process->pid, capture->state.syscall, capture->state.arguments);
    if (stop.exec_from) /* a short program would be gone soon after its release */
        note_withheld_rights(sampler, stop.tid);
    stop_release(&sampler->stopper, &stop, is_readable ? &capture->state : NULL);
    if (!is_wanted)
        return;
    proc_host_see_release(sampler->host, thread);
    limit_cost(thread, capture, started_ns);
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
                                .interpreted =
                                    capture->is_interpreted ? &capture->interpreted.copy : NULL,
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
void ptrace_serve(struct ptrace_sampler *sampler)
{
    answer_events(sampler);
    for (size_t i = 0; i < sampler->capture_count; i++) {
        pass_on(sampler, &sampler->captures.items[i]);
        if (sampler->stopper.held.count)
            answer_events(sampler);
    }
    sampler->capture_count = 0;
}
