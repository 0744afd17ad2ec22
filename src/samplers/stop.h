/* Stops one thread with ptrace and lets it go again, so that it notices nothing. */
#pragma once

#include <signal.h>
#include <time.h>

#include "arch/arch.h"
#include "target/children.h"

struct held_thread {
    pid_t pid, tid;
    bool is_zombie; /* a main thread is not reported until the others have exited too */
    uint64_t check_due_ns;
};

/* It must not move. It serves the thread that sets it up, and sends SIGRTMIN to that. */
struct stopper {
    VEC(struct held_thread) held; /* seized, and not yet released */
    timer_t watchdog;
    bool has_watchdog;
    bool signals_stops;
};

void stopper_init(struct stopper *stopper);
void stopper_deinit(struct stopper *stopper);

/* A process that ends while it is seized is hidden from its parent until sprof has reaped it. */
enum exit_guard {
    EXIT_UNGUARDED,
    EXIT_GUARDED,
    EXIT_CLOSELY_GUARDED, /* this takes some microseconds more, before the stop */
};

/* Only a stop can undo a seize. So once a thread is seized, sprof can but wait for a safe moment.
 */
struct last_look {
    bool (*is_safe)(void *context);
    void *context;
};

/* Seizes a thread and asks it to stop. Gives 0 or an errno. The stop comes as a child event. With a
 * `look`, it waits between the two until that finds it safe, but only for a short while. */
int stop_request(struct stopper *stopper, const struct thread *thread, enum exit_guard guard,
                 const struct last_look *look);

/* For a guarded thread on another CPU that has not stopped. If the seize came just too late, this
 * spins until the thread has ended, to reap it before its parent can wake. No event tells of that.
 */
void stopper_see_off(struct stopper *stopper, pid_t tid);

/* Call before sleeping. A stop raises SIGCHLD only while one is awaited, since the signal costs the
 * stopping thread time. True if one may have come unannounced, so that events must be read again.
 */
bool stopper_prepare_to_sleep(struct stopper *stopper);

/* Says whether stops raise SIGCHLD, until the next stopper_prepare_to_sleep. */
void stopper_announce_stops(struct stopper *stopper, bool announces);

bool stopper_holds(const struct stopper *stopper, pid_t tid);

/* Whether sprof is the tracer of the thread that has this id now. */
bool is_seized(pid_t tid);

/* Forgets the threads that are no longer traced, of which no event tells: one that the watchdog
 * reaped, or a main thread that an exec replaced. Gives the number that may yet stop. */
size_t stopper_check(struct stopper *stopper, uint64_t now_ns);

struct stop {
    pid_t tid;
    int signal;       /* one that was about to be delivered, or 0 */
    bool is_job_stop; /* the whole process is stopped, as by Ctrl-Z */
    bool is_exit;     /* it is about to end */
    pid_t exec_from;  /* it has just run exec, under this id; or 0 */
};

/* For an event that is a stop. Answer it with stop_release. */
struct stop stop_take(const siginfo_t *event);

/* Whether nothing but the sample has interrupted the thread. */
static inline bool stop_is_for_sample_alone(const struct stop *stop)
{
    return !stop->signal && !stop->is_job_stop && !stop->is_exit && !stop->exec_from;
}

/* `thread` is NULL if its registers could not be read. */
void stop_release(struct stopper *stopper, const struct stop *stop,
                  const struct stopped_thread *thread);

/* For a thread that has been reaped. */
void stopper_forget(struct stopper *stopper, pid_t tid);
