#include "samplers/stop.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "target/procfs.h"

enum {
    /* The kernel's own code for "restart the call, unless a signal handler runs". */
    ERESTARTNOHAND = 514,
};
#define WATCHDOG_NS (5 * MILLISECOND)

/* A seize waits for any exec in that process; the exec waits for the other threads to be reaped;
 * and those that sprof holds can be reaped by sprof alone. This handler breaks the circle. */
static void reap_held_threads(int number, siginfo_t *timer, void *context)
{
    (void)number;
    (void)context;
    if (timer->si_code != SI_TIMER)
        return;
    int saved_errno = errno;
    const struct stopper *stopper = timer->si_value.sival_ptr;
    vec_each(held, &stopper->held) {
        siginfo_t info = {0};
        if (held->tid != held->pid && waitid(P_PID, (id_t)held->tid, &info, WAIT_TO_PEEK) == 0 &&
            info.si_pid && !child_event_is_stop(&info))
            waitid(P_PID, (id_t)held->tid, &info, WAIT_TO_READ);
    }
    errno = saved_errno;
}

static void never_called(int number)
{
    (void)number;
}

void stopper_init(struct stopper *stopper)
{
    *stopper = (struct stopper){.signals_stops = true};
    struct sigaction action = {.sa_sigaction = reap_held_threads,
                               .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGRTMIN, &action, NULL);
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN, .sigev_value.sival_ptr = stopper};
    event._sigev_un._tid =
        (pid_t)syscall(SYS_gettid); /* glibc has no public name for it before 2.41 */
    stopper->has_watchdog = timer_create(CLOCK_MONOTONIC, &event, &stopper->watchdog) == 0;
    sigaddset(&action.sa_mask, SIGRTMIN);
    pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

void stopper_deinit(struct stopper *stopper)
{
    if (stopper->has_watchdog)
        timer_delete(stopper->watchdog);
    vec_deinit(&stopper->held);
}

static void set_watchdog(struct stopper *stopper, uint64_t interval_ns)
{
    struct itimerspec times = {timespec_from_ns(interval_ns), timespec_from_ns(interval_ns)};
    if (stopper->has_watchdog && stopper->held.count)
        timer_settime(stopper->watchdog, 0, &times, NULL);
}

int stop_request(struct stopper *stopper, pid_t pid, pid_t tid)
{
    set_watchdog(stopper, WATCHDOG_NS);
    int errnum = ptrace(PTRACE_SEIZE, tid, NULL, (long)PTRACE_O_TRACEEXEC) == 0 ? 0 : errno;
    /* A seize that waited for the thread's own exec gets it under the main thread's id, and can be
     * too late for the stop at that exec. */
    if (!errnum && ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0) {
        tid = pid;
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    }
    set_watchdog(stopper, 0);
    if (!errnum)
        vec_push(&stopper->held,
                 (struct held_thread){pid, tid, .check_due_ns = clock_now_ns() + WATCHDOG_NS});
    return errnum;
}

void stopper_announce_stops(struct stopper *stopper, bool announces)
{
    /* Setting SIG_DFL would throw away a SIGCHLD that is pending. The signal stays blocked. */
    struct sigaction action = {.sa_handler = never_called,
                               .sa_flags = announces ? 0 : SA_NOCLDSTOP};
    sigaction(SIGCHLD, &action, NULL);
    stopper->signals_stops = announces;
}

bool stopper_prepare_to_sleep(struct stopper *stopper)
{
    bool awaits = stopper->held.count;
    if (awaits == stopper->signals_stops)
        return false;
    stopper_announce_stops(stopper, awaits);
    return awaits;
}

bool stopper_holds(const struct stopper *stopper, pid_t tid)
{
    vec_each(held, &stopper->held)
        if (held->tid == tid)
            return true;
    return false;
}

void stopper_forget(struct stopper *stopper, pid_t tid)
{
    for (size_t i = stopper->held.count; i-- > 0;)
        if (stopper->held.items[i].tid == tid)
            vec_swap_remove(&stopper->held, i);
}

bool is_seized(pid_t tid)
{
    struct task_status status;
    return procfs_status(tid, &status) ? status.tracer_pid == getpid() : errno == EMFILE;
}

size_t stopper_check(struct stopper *stopper, uint64_t now_ns)
{
    size_t live = 0;
    for (size_t i = stopper->held.count; i-- > 0;) {
        struct held_thread *held = &stopper->held.items[i];
        struct task_stat stat;
        if (now_ns >= held->check_due_ns) {
            /* A thread that runs exec goes on under the main thread's id, and will stop there. */
            bool traced = is_seized(held->tid);
            if (!traced && held->tid != held->pid) {
                held->tid = held->pid;
                traced = is_seized(held->tid);
            }
            if (!traced) {
                vec_swap_remove(&stopper->held, i);
                continue;
            }
            held->check_due_ns = now_ns + 4 * WATCHDOG_NS;
            held->is_zombie =
                held->tid == held->pid && procfs_has_ended(held->pid, held->tid, &stat);
        }
        live += !held->is_zombie;
    }
    return live;
}

struct stop stop_take(const siginfo_t *event)
{
    struct stop stop = {.tid = event->si_pid};
    int ptrace_event = event->si_status >> 8;
    if (!ptrace_event) {
        stop.signal = event->si_status;
    } else if (ptrace_event == PTRACE_EVENT_STOP) {
        stop.is_job_stop = (event->si_status & 0xff) != SIGTRAP;
    } else {
        /* After an exec by another thread than the leader, the kernel refuses every request until
         * the status has been read. */
        waitid(P_PID, (id_t)stop.tid, &(siginfo_t){0}, WAIT_TO_READ);
        unsigned long former_tid;
        bool told = ptrace(PTRACE_GETEVENTMSG, stop.tid, NULL, &former_tid) == 0;
        stop.exec_from = told ? (pid_t)former_tid : stop.tid;
    }
    return stop;
}

/* A stop makes epoll_wait, sigtimedwait, semop and sockets with timeouts fail with EINTR. With
 * this result the kernel restarts them, and still reports EINTR if a handler does run. It stays
 * right if sprof dies. close has freed its descriptor, and must not run twice. */
static void hide_interruption(const struct stop *stop, const struct stopped_thread *thread)
{
    if (thread->syscall >= 0 && thread->result == -EINTR && thread->native &&
        thread->syscall != SYS_close && !stop->is_job_stop)
        arch_set_syscall_result(stop->tid, -ERESTARTNOHAND);
}

void stop_release(struct stopper *stopper, const struct stop *stop,
                  const struct stopped_thread *thread)
{
    if (thread)
        hide_interruption(stop, thread);
    /* A thread that has been killed cannot be detached. It stays held until it is reaped. */
    if (ptrace(PTRACE_DETACH, stop->tid, NULL, (long)stop->signal) == 0)
        stopper_forget(stopper, stop->tid);
    stopper_forget(stopper, stop->exec_from);
}
