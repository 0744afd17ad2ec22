#include "samplers/stop.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "target/memory_image.h"
#include "target/procfs.h"

#define WATCHDOG_NS (5 * MILLISECOND)
#define SAFETY_TIMEOUT_NS (100 * MILLISECOND)
#define SEE_OFF_NS (2 * MILLISECOND)

static bool is_exit_stop(const siginfo_t *event)
{
    return child_event_is_stop(event) && event->si_status >> 8 == PTRACE_EVENT_EXIT;
}

/* A seize waits for any exec in that process; the exec waits for the other threads to end and be
 * reaped; and for those that sprof holds, that takes sprof. This handler breaks the circle. */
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
        if (waitid(P_PID, (id_t)held->tid, &info, WAIT_TO_PEEK) != 0 || !info.si_pid)
            continue;
        if (is_exit_stop(&info))
            ptrace(PTRACE_DETACH, held->tid, NULL, NULL);
        else if (held->tid != held->pid && !child_event_is_stop(&info))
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

/* A thread gives up its memory just after the last point at which it would stop, and the rest of
 * its exit takes far longer. */
static bool is_past_stopping(pid_t tid)
{
    char byte;
    return !memory_read(tid, 0, &byte, 1) && errno == ESRCH;
}

/* This flag is set a few microseconds sooner. */
static bool is_exiting(pid_t pid, pid_t tid)
{
    struct task_stat stat;
    return procfs_stat(pid, tid, &stat) && stat.is_exiting;
}

static int seize(pid_t pid, pid_t tid, enum exit_guard guard)
{
    if ((guard == EXIT_CLOSELY_GUARDED && is_exiting(pid, tid)) ||
        (guard != EXIT_UNGUARDED && is_past_stopping(tid)))
        return ESRCH;
    long options = PTRACE_O_TRACEEXEC | (guard == EXIT_UNGUARDED ? 0 : PTRACE_O_TRACEEXIT);
    return ptrace(PTRACE_SEIZE, tid, NULL, options) == 0 ? 0 : errno;
}

static void await_safety(const struct last_look *look)
{
    uint64_t deadline_ns = clock_now_ns() + SAFETY_TIMEOUT_NS;
    while (!look->is_safe(look->context) && clock_now_ns() < deadline_ns)
        nanosleep(&(struct timespec){.tv_nsec = 50 * MICROSECOND}, NULL);
}

int stop_request(struct stopper *stopper, const struct thread *thread, enum exit_guard guard,
                 const struct last_look *look)
{
    pid_t pid = thread->process->pid;
    pid_t tid = thread->tid;
    set_watchdog(stopper, WATCHDOG_NS);
    int errnum = seize(pid, tid, guard);
    if (!errnum && look)
        await_safety(look);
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

void stopper_see_off(struct stopper *stopper, pid_t tid)
{
    if (!is_past_stopping(tid))
        return;
    siginfo_t info = {0};
    for (uint64_t until_ns = clock_now_ns() + SEE_OFF_NS; clock_now_ns() < until_ns;) {
        if (waitid(P_PID, (id_t)tid, &info, WAIT_TO_PEEK) != 0 || info.si_pid)
            break;
        arch_relax();
    }
    if (!info.si_pid || child_event_is_stop(&info))
        return;
    waitid(P_PID, (id_t)tid, &info, WAIT_TO_READ);
    stopper_forget(stopper, tid);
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
    } else if (ptrace_event == PTRACE_EVENT_EXIT) {
        stop.is_exit = true;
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

/* A stop makes epoll_wait, sigtimedwait, semop and sockets with timeouts fail with EINTR. They are
 * restarted, and still report EINTR if a handler does run. close has freed its descriptor, and must
 * not run twice. */
static void hide_interruption(const struct stop *stop, const struct stopped_thread *thread)
{
    if (thread->syscall >= 0 && thread->result == -EINTR && thread->native &&
        thread->syscall != SYS_close && !thread->lacks_arguments && !stop->is_job_stop)
        arch_restart_call(stop->tid, thread, stop->signal, RESTART_UNLESS_HANDLED);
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
