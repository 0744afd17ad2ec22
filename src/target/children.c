#include "target/children.h"

#include <sys/ptrace.h>

#include "base/clock.h"

bool children_peek(siginfo_t *event)
{
    *event = (siginfo_t){0};
    return waitid(P_ALL, 0, event, WAIT_TO_PEEK) == 0 && event->si_pid;
}

void children_reap(struct children *children, const siginfo_t *event)
{
    struct process *process = tasks_process(children->tasks, event->si_pid);
    struct thread *thread = tasks_thread(children->tasks, event->si_pid);
    if (process)
        tasks_count_cpu(children->tasks, process);
    if (thread)
        thread_end(children->tasks, thread, clock_now_ns());
    waitid(P_PID, (id_t)event->si_pid, &(siginfo_t){0}, WAIT_TO_READ);
    if (event->si_pid == children->program && children->exit_status < 0)
        children->exit_status = event->si_status + (event->si_code == CLD_EXITED ? 0 : 128);
}

void children_answer_rest(struct children *children)
{
    for (siginfo_t event; children_peek(&event);) {
        if (!child_event_is_stop(&event))
            children_reap(children, &event);
        else if (children->has_tracer)
            return;
        else /* the program has asked its parent to trace it */
            ptrace(PTRACE_DETACH, event.si_pid, NULL, (long)event.si_status);
    }
}
