#include "samplers/caution.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "samplers/syscalls.h"

#define WRITE_WATCH_NS (100 * MICROSECOND)
#define REAL_WORK_NS MILLISECOND

enum {
    WARY_SAMPLES = 20, /* after a long write has been seen */
    MOST_RESTARTS = 7, /* in a row; by then a thread is left alone for minutes */
    MOST_CUTS = 6,
};

void caution_hold_off(struct caution *caution, uint64_t until_ns)
{
    if (until_ns <= caution->hold_off_until_ns)
        return;
    caution->hold_off_until_ns = until_ns;
    caution->is_only_woken = false;
}

static void end_hold_off_for_waking(struct caution *caution)
{
    if (caution->is_only_woken)
        caution->hold_off_until_ns = 0;
}

/* The number of writes that the thread has finished, plus one; 0 if that is not known. */
static uint64_t write_count(const struct thread *thread)
{
    char text[256];
    bool readable =
        procfs_read(text, sizeof text, "%d/task/%d/io", thread->process->pid, thread->tid);
    const char *line = readable ? strstr(text, "syscw:") : NULL;
    return line ? strtoull(line + strlen("syscw:"), NULL, 10) + 1 : 0;
}

void caution_learn_from_wait(struct caution *caution, const struct thread *thread,
                             const struct blocked_call *call)
{
    if (call->sp != caution->restarted_sp) {
        caution->restarts = 0;
        end_hold_off_for_waking(caution);
    }
    bool is_long = syscall_is_long_transfer(thread->tid, call->syscall, call->arguments);
    bool is_counted = call->syscall == SYS_write || call->syscall == SYS_writev;
    caution->wary_samples = is_long ? WARY_SAMPLES : 0;
    caution->blocked_write = is_long && is_counted ? write_count(thread) : 0;
}

/* A stop ends a long write to a pipe or socket early. Such a write blocks again and again, so a
 * short watch mostly shows whether a thread is in one. */
static enum request_outcome watch_for_long_write(struct caution *caution, struct host *host,
                                                 const struct sample_request *request)
{
    if (caution->blocked_write && caution->blocked_write == write_count(request->thread))
        return SAMPLE_IS_AS_BEFORE;
    caution->blocked_write = 0;
    caution->wary_samples--;
    while (host->now_ns(host) < request->time_ns + WRITE_WATCH_NS) {
        enum thread_state state =
            host->read_state(host, request->thread, &(struct blocked_call){0});
        if (state != THREAD_RUNNING)
            return state == THREAD_BLOCKED ? SAMPLE_FOUND_BLOCKED : SAMPLE_DECLINED;
    }
    return SAMPLE_COMES;
}

enum request_outcome caution_examine(struct caution *caution, struct host *host,
                                     const struct sample_request *request)
{
    bool is_held_off = request->time_ns < caution->hold_off_until_ns;
    if (is_held_off && caution->is_only_woken) {
        struct sched_times times;
        if (host->read_times(host, request->thread, &times) &&
            times.cpu_ns > request->times.cpu_ns + REAL_WORK_NS)
            end_hold_off_for_waking(caution);
        return SAMPLE_NOT_WORTH_IT;
    }
    enum request_outcome outcome =
        caution->wary_samples ? watch_for_long_write(caution, host, request) : SAMPLE_COMES;
    return outcome == SAMPLE_COMES && is_held_off ? SAMPLE_DECLINED : outcome;
}

/* A thread that is woken inside a call, and goes on waiting, looks as if it ran. Each stop would
 * start its timeout again. */
static void count_restart(struct caution *caution, const struct stopped_thread *state,
                          uint64_t time_ns)
{
    bool was_restarted = state->syscall >= 0 && state->result == -EINTR;
    caution->restarts = was_restarted ? min_u64(caution->restarts + 1, MOST_RESTARTS) : 0;
    caution->restarted_sp = state->regs.value[ARCH_REG_SP];
    if (caution->restarts < 2)
        return;
    uint64_t until_ns = time_ns + (MILLISECOND << 3 * (caution->restarts - 1));
    caution->is_only_woken = until_ns > caution->hold_off_until_ns;
    caution->hold_off_until_ns = max_u64(caution->hold_off_until_ns, until_ns);
}

bool caution_learn_from_stop(struct caution *caution, pid_t tid, const struct stopped_thread *state,
                             uint64_t time_ns, uint64_t period_ns)
{
    count_restart(caution, state, time_ns);
    bool shortened = syscall_was_shortened(tid, state->syscall, state->arguments, state->result);
    if (shortened && syscall_is_long_transfer(tid, state->syscall, state->arguments)) {
        /* A thread whose writes keep being cut is stopped ever more rarely. */
        caution->wary_samples = WARY_SAMPLES;
        caution->cuts = min_u64(caution->cuts + 1, MOST_CUTS);
        caution_hold_off(caution, time_ns + (period_ns << caution->cuts));
    } else if (caution->cuts && state->syscall < 0) {
        caution->cuts--;
    }
    return shortened;
}
