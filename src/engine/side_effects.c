/* What a stop can do to a thread that is in a system call: avoided where that can be seen coming,
 * and counted where it cannot. */
#include <errno.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "engine/state.h"
#include "engine/syscalls.h"

#define WRITE_WATCH_NS (100 * MICROSECOND)

enum {
    WARY_SAMPLES = 20, /* after a long write has been seen */
    MOST_RESTARTS = 7, /* in a row; by then a thread is left alone for minutes */
    MOST_CUTS = 6,
    ERESTART_RESTARTBLOCK = 516,
};

/* The number of writes that the thread has finished, plus one; 0 if that is not known. */
static uint64_t write_count(const struct thread *thread)
{
    char text[256];
    bool readable =
        procfs_read(text, sizeof text, "%d/task/%d/io", thread->process->pid, thread->tid);
    const char *line = readable ? strstr(text, "syscw:") : NULL;
    return line ? strtoull(line + strlen("syscw:"), NULL, 10) + 1 : 0;
}

void stop_learn_from_wait(struct thread *thread, const struct blocked_call *call, uint32_t stack)
{
    struct caution *caution = &thread->watch->caution;
    if (call->sp != caution->restarted_sp)
        caution->restarts = caution->spared_until_ns = 0;
    bool is_long = syscall_is_long_transfer(thread->tid, call->syscall, call->arguments);
    bool is_counted = call->syscall == SYS_write || call->syscall == SYS_writev;
    caution->wary_samples = is_long ? WARY_SAMPLES : 0;
    caution->blocked_write = is_long && is_counted ? write_count(thread) : 0;
    caution->blocked_write_stack = stack;
}

/* A stop ends a long write to a pipe or socket early. Such a write blocks again and again, so a
 * short watch mostly shows whether a thread is in one; and then its stack is known anyway. */
static bool is_in_long_write(struct engine *engine, struct thread *thread, uint64_t now_ns)
{
    struct caution *caution = &thread->watch->caution;
    if (caution->blocked_write && caution->blocked_write == write_count(thread)) {
        uint64_t weight_ns = ptrace_claim_cpu(engine, thread, now_ns, false);
        if (weight_ns)
            sample_running(engine, thread, caution->blocked_write_stack, now_ns, weight_ns);
        return true;
    }
    caution->blocked_write = 0;
    caution->wary_samples--;
    struct blocked_call call;
    bool blocked = false;
    while (!blocked && clock_now_ns() < now_ns + WRITE_WATCH_NS)
        if (!watch_read_call(engine, thread, &blocked, &call))
            return true;
    if (blocked)
        waits_look(engine, thread, clock_now_ns());
    return blocked;
}

/* A thread that is woken inside a call, and goes on waiting, looks as if it ran. Each stop would
 * start its timeout again, so it is spared until it shows real work. */
static bool is_spared(struct engine *engine, struct thread *thread, uint64_t now_ns)
{
    struct watch *watch = thread->watch;
    if (now_ns >= watch->caution.spared_until_ns)
        return false;
    struct sched_times times;
    if (watch_read_times(engine, thread, &times) &&
        times.cpu_ns > watch->times.cpu_ns + MILLISECOND)
        watch->caution.spared_until_ns = 0;
    watch->span_from_ns = now_ns;
    return true;
}

bool stop_would_harm(struct engine *engine, struct thread *thread, uint64_t now_ns)
{
    return is_spared(engine, thread, now_ns) ||
           (thread->watch->caution.wary_samples && is_in_long_write(engine, thread, now_ns)) ||
           now_ns < thread->watch->caution.rest_until_ns;
}

/* The kernel withholds a set-user-ID program's rights if it is traced at the moment of exec. */
static void check_privileged_exec(struct engine *engine, const struct thread *thread)
{
    AUTO_FREE char *path = easprintf("/proc/%d/exe", thread->tid);
    struct stat status;
    struct task_stat task = {.name = "a child"};
    bool is_privileged =
        stat(path, &status) != 0 ? errno == EACCES : status.st_mode & (S_ISUID | S_ISGID);
    procfs_stat(thread->process->pid, thread->tid, &task);
    if (is_privileged && geteuid() != 0)
        spr_write_note(engine->output.writer, 0,
                       "%s is set-user-ID, and started without its rights because a sample fell on "
                       "its exec; use --no-children, or run sprof as root",
                       task.name);
}

static void count_restart(struct caution *caution, const struct capture *capture)
{
    const struct stopped_thread *state = &capture->state;
    bool was_restarted = state->syscall >= 0 && state->result == -EINTR;
    caution->restarts = was_restarted ? min_u64(caution->restarts + 1, MOST_RESTARTS) : 0;
    caution->restarted_sp = state->regs.value[ARCH_REG_SP];
    if (caution->restarts > 1)
        caution->spared_until_ns = capture->time_ns + (MILLISECOND << 3 * (caution->restarts - 1));
}

/* A thread whose writes keep being cut is stopped ever more rarely. */
static void count_shortening(struct engine *engine, const struct capture *capture)
{
    const struct stopped_thread *state = &capture->state;
    struct caution *caution = &capture->thread->watch->caution;
    pid_t tid = capture->thread->tid;
    bool shortened = syscall_was_shortened(tid, state->syscall, state->arguments, state->result);
    engine->shortened_calls += shortened;
    if (!shortened || !syscall_is_long_transfer(tid, state->syscall, state->arguments)) {
        caution->cuts -= caution->cuts && state->syscall < 0;
        return;
    }
    caution->wary_samples = WARY_SAMPLES;
    caution->cuts = min_u64(caution->cuts + 1, MOST_CUTS);
    caution->rest_until_ns = capture->time_ns + (engine->period_ns << caution->cuts);
}

void stop_review(struct engine *engine, const struct capture *capture)
{
    const struct stopped_thread *state = &capture->state;
    struct watch *watch = capture->thread->watch;
    if (capture->did_exec)
        check_privileged_exec(engine, capture->thread);
    if (state->result == -ERESTART_RESTARTBLOCK && state->syscall != SYS_restart_syscall)
        watch->restarted_syscall = state->syscall;
    count_restart(&watch->caution, capture);
    count_shortening(engine, capture);
}
