/* Reads /proc. A task may vanish at any moment, so every call can fail, with errno set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

enum {
    TASK_NAME_SIZE = 16
};

typedef VEC(pid_t) pid_list;

static inline bool pid_list_has(const pid_list *list, pid_t pid)
{
    vec_each(entry, list)
        if (*entry == pid)
            return true;
    return false;
}

/* `format` gives a path under /proc. */
int procfs_open(const char *format, ...) PRINTF_LIKE(1, 2);

/* Reads a small file from its start, and ends the text with NUL. */
bool procfs_reread(int fd, char *text, size_t room);
bool procfs_read(char *text, size_t room, const char *format, ...) PRINTF_LIKE(3, 4);

/* All of a file, ended by an extra NUL, to be freed; or NULL. `size` may be NULL. */
char *procfs_read_all(size_t *size, const char *format, ...) PRINTF_LIKE(2, 3);

/* A process's command line as a shell would need it typed, to be freed; or NULL. */
char *procfs_command_line(pid_t pid);

struct task_stat {
    char name[TASK_NAME_SIZE];
    bool running, is_exiting, exited;
    bool has_run_exec;           /* since its fork */
    bool is_loaded;              /* no exec is still setting up its arguments and environment */
    bool in_kernel_only;         /* a kernel thread, or a worker that io_uring made */
    int cpu;                     /* where it last ran */
    int exit_signal;             /* what its parent gets when it ends, or 0 */
    uint64_t user_ns, system_ns; /* split as the kernel's tick found it, in steps of 10 ms */
    uint64_t reaped_cpu_ns, reaped_system_ns, resident_bytes, thread_count; /* of its process */
};

/* With a `tid` of 0, it is of the whole process. */
bool procfs_stat(pid_t pid, pid_t tid, struct task_stat *stat);

/* Whether not even a zombie is left. It is far cheaper than a failed read of /proc. */
bool task_is_gone(pid_t tid);

/* Whether a thread is a zombie or gone. A failure for want of descriptors does not say so. */
bool procfs_has_ended(pid_t pid, pid_t tid, struct task_stat *stat);
bool procfs_process_has_ended(pid_t pid);

struct task_status {
    pid_t pid, parent_pid, tracer_pid, inner_pid, inner_tid;
    uid_t uid; /* effective */
    char name[TASK_NAME_SIZE];
};

bool procfs_status(pid_t tid, struct task_status *status);

/* Whether the ids in /proc are those that this process uses. */
bool procfs_is_of_own_namespace(void);

/* These append to the list. */
void procfs_processes(pid_list *pids);
void procfs_threads(pid_t pid, pid_list *tids);
void procfs_children(pid_t pid, pid_t tid, pid_list *pids);

/* The scheduler's counts. cpu_ns is up to a tick old while the thread is on a CPU. */
struct sched_times {
    uint64_t cpu_ns, queued_ns, slices;
};

static inline bool sched_times_show_a_run(const struct sched_times *before,
                                          const struct sched_times *after)
{
    return before->slices != after->slices || before->cpu_ns != after->cpu_ns;
}

bool procfs_parse_schedstat(const char *text, struct sched_times *times);

/* How often a thread has left its CPU. A ptrace stop counts as a sleep. */
struct switch_counts {
    uint64_t sleeps, preemptions;
};

bool procfs_switches(pid_t pid, pid_t tid, struct switch_counts *counts);

/* Parses /proc/PID/sched: when the scheduler last counted the thread's CPU time; or 0. */
uint64_t procfs_parse_sched_stamp(const char *text);

struct blocked_call {
    long syscall; /* -1 outside one, as in a page fault */
    uint64_t arguments[6], sp, pc;
};

/* Parses /proc/PID/syscall. False if the thread is running or runnable. */
bool procfs_parse_syscall(const char *text, struct blocked_call *call);

/* A time namespace moves CLOCK_MONOTONIC. These give what to add, modulo 2^64, to the kernel's own
 * times or to those of a process, to get sprof's. */
uint64_t procfs_kernel_clock_shift_ns(void);
uint64_t procfs_process_clock_shift_ns(pid_t pid);

typedef VEC(uint64_t) time_list;

/* How long each CPU has been idle, by its number. That is measured exactly, while busy time is only
 * sampled at the kernel's tick. */
void procfs_idle_times(time_list *idle_ns);

/* The number in a file of /proc/sys, or `otherwise`. */
long procfs_setting(const char *name, long otherwise);
