/* The processes and threads being followed. One that has ended stays here, marked, until a sweep.
 */
#pragma once

#include "target/address_space.h"
#include "target/attachments.h"
#include "target/procfs.h"
#include "target/rank.h"

/* CPU time that has been counted, and that no sample has stood for yet. */
struct unsampled_time {
    int64_t ns;            /* samples can be ahead of the counts */
    double system_percent; /* of all such time, sampled or not */
};

struct process {
    pid_t pid, parent_pid;
    char name[TASK_NAME_SIZE];
    char *command;    /* NULL until it has been read */
    struct rank rank; /* read with the command, and inherited */
    struct address_space space;
    uint64_t image_stamp; /* tells one exec from the next; 0 until it has been read */
    size_t thread_count;  /* those not yet swept */
    bool is_root;         /* the user named it, so it is not followed as another's child */
    bool has_only_ticks;  /* it cannot be polled: it is a kernel thread, or sprof itself */
    bool has_left;        /* it lives on, but is no longer to be followed */
    struct attachments attachments;

    /* CPU time counted so far: its own, its reaped children's, and that of followed children
     * which have ended and will appear in reaped_ns once more. */
    uint64_t cpu_ns, reaped_ns, credit_ns;
    struct unsampled_time own_unsampled, reaped_unsampled;
    bool has_settled; /* it has ended, and its parent has the credit */
};

struct thread {
    pid_t tid;
    struct process *process;
    char name[TASK_NAME_SIZE];
    int cpu;            /* where /proc last showed it, or -1 */
    uint64_t system_ns; /* its time in the kernel, as /proc last showed it */
    uint64_t ended_ns;  /* 0 while it lives */
    bool found_running;
    bool is_kernel_only; /* the kernel made it, as for io_uring, and it runs no user code */
    struct attachments attachments;
};

enum follow_scope {
    SCOPE_FAMILY, /* the roots, and what descends from them */
    SCOPE_CGROUP,
    SCOPE_MACHINE, /* every process that /proc shows */
};

/* Set the first group, and zero the rest. */
struct tasks {
    enum follow_scope scope;
    bool follow_children;
    /* May be NULL. For a process that has been counted for the last time, and is about to go. */
    void (*see_removal)(void *context, struct process *process);
    void *removal_context;

    size_t root_count; /* those not yet swept */
    struct module_cache modules;
    VEC(struct process *) processes;
    VEC(struct thread *) threads;
    struct map by_pid, by_tid;
    uint64_t threads_added; /* ever */
    bool needs_sweep;
    uint64_t cpu_ns; /* of everything followed, as of the last count */
};

/* Adds a process, and the threads that it has now. */
void tasks_add_root(struct tasks *tasks, pid_t pid);
void tasks_deinit(struct tasks *tasks);

/* Frees what a process holds. */
void process_deinit(struct process *process);

static inline struct process *tasks_process(const struct tasks *tasks, pid_t pid)
{
    return map_get(&tasks->by_pid, (uint64_t)pid).pointer;
}

static inline struct thread *tasks_thread(const struct tasks *tasks, pid_t tid)
{
    return map_get(&tasks->by_tid, (uint64_t)tid).pointer;
}

static inline bool thread_is_main(const struct thread *thread)
{
    return thread->tid == thread->process->pid;
}

static inline bool thread_is_main_of_root(const struct thread *thread)
{
    return thread_is_main(thread) && thread->process->is_root;
}

/* These give the live one with that id if there is one. A new process has no threads or code. */
struct process *tasks_add_process(struct tasks *tasks, pid_t pid, pid_t parent_pid);
struct thread *tasks_add_thread(struct tasks *tasks, struct process *process, pid_t tid,
                                const char *name);

/* Adds a process and its threads from /proc. NULL if it has exited. */
struct process *tasks_find_process(struct tasks *tasks, pid_t pid);

/* Ends its threads as far as sprof is concerned. The next sweep takes it. */
void tasks_disown(struct tasks *tasks, struct process *process, uint64_t time_ns);

/* Adds a thread from /proc, unless it is known or on its way out. */
void tasks_find_thread(struct tasks *tasks, struct process *process, pid_t tid);
void tasks_find_threads(struct tasks *tasks, struct process *process);

void thread_rename(struct thread *thread, const char *name);
void thread_end(struct tasks *tasks, struct thread *thread, uint64_t time_ns);

/* The process has become another program, and its main thread is the only one left. */
void tasks_exec(struct tasks *tasks, struct process *process, const char *name, uint64_t time_ns);

/* Reads the command line if that is still to do, and the process still runs the same program. */
void process_read_command(struct process *process);

/* A number that each exec changes; 0 if the thread is gone or may not be read. */
uint64_t task_image_stamp(pid_t tid);

/* Reads the thread's process's code from /proc again, noticing an exec. */
bool tasks_refresh(struct tasks *tasks, struct thread *thread);

/* Counts an ended process for the last time. Its parent will show all that time again. */
void tasks_settle_cpu(struct tasks *tasks, struct process *process);

/* A parent can have reaped a child before sprof has heard of the child's end. */
void tasks_settle_ended_children(struct tasks *tasks, const struct process *parent);

/* Frees the threads that ended before a time, and processes with none left. `forget` sees each
 * thread first. */
void tasks_sweep(struct tasks *tasks, uint64_t before_ns,
                 void (*forget)(void *context, struct thread *thread), void *context);

/* Adds to tasks->cpu_ns what a process has used since its last count, and gives its resident
 * bytes. It works on a zombie too. The whole machine's time is counted from ticks instead. */
uint64_t tasks_count_cpu(struct tasks *tasks, struct process *process);

/* memory_read, in the form in which the unwinder takes it. */
size_t thread_read_memory(const void *thread, uint64_t address, void *bytes, size_t size);
