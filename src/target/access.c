#include "target/access.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/stat.h>

#include "target/procfs.h"

static bool is_undumpable(pid_t tid)
{
    AUTO_FREE char *path = easprintf("/proc/%d/status", tid);
    struct stat status;
    return geteuid() != 0 && stat(path, &status) == 0 && status.st_uid == 0;
}

char *access_explain_denial(pid_t tid)
{
    struct task_status status = {.uid = geteuid()};
    struct task_status tracer = {.name = "a debugger"};
    procfs_status(tid, &status);
    long yama = procfs_setting("kernel/yama/ptrace_scope", 0);
    if (status.uid != geteuid() && geteuid() != 0)
        return easprintf("it belongs to user %u; run sprof as that user or as root", status.uid);
    if (status.tracer_pid) {
        procfs_status(status.tracer_pid, &tracer);
        return easprintf(
            "%s (pid %d) is already tracing it; detach that first, or use --engine perf",
            tracer.name, status.tracer_pid);
    }
    if (is_undumpable(tid))
        return estrdup("it is set-user-ID, or has made itself undumpable; run sprof as root");
    if (yama >= 3)
        return estrdup(
            "Yama forbids ptrace until the next boot (kernel.yama.ptrace_scope is 3); use "
            "--engine perf as root");
    if (yama > 0)
        return easprintf(
            "Yama limits ptrace (kernel.yama.ptrace_scope is %ld); %srun sprof as root, "
            "or set that to 0",
            yama, yama == 1 ? "launch the program with sprof, " : "");
    return estrdup("ptrace is denied, by a seccomp filter or by a security module such as Yama "
                   "(kernel.yama.ptrace_scope); in a container add CAP_SYS_PTRACE, else launch the "
                   "program with sprof or run sprof as root");
}

static struct error *denied(pid_t pid, pid_t tid)
{
    AUTO_FREE char *barrier = access_explain_denial(tid);
    return error_from_errno(EPERM, "cannot attach to %d: %s", pid, barrier);
}

/* The main thread may have exited and left the others running. */
static pid_t live_thread(pid_t pid, struct task_stat *stat)
{
    pid_list tids = {0};
    procfs_threads(pid, &tids);
    pid_t live = 0;
    vec_each(tid, &tids)
        if (!live && procfs_stat(pid, *tid, stat) && !stat->exited)
            live = *tid;
    vec_deinit(&tids);
    return live;
}

struct error *access_check_process(pid_t pid)
{
    struct task_status status;
    struct task_stat stat;
    bool is_listed = procfs_status(pid, &status);
    if (!is_listed && kill(pid, 0) != 0 && errno == EPERM) /* /proc is mounted with hidepid */
        return error_create(
            "cannot attach to %d: it belongs to another user; run sprof as that user or as root",
            pid);
    if (!is_listed)
        return error_create(
            "cannot attach to %d: there is no such process; find its PID with ps or "
            "pgrep",
            pid);
    if (status.pid != pid)
        return error_create(
            "cannot attach to %d: it is a thread of process %d; use -p %d --thread %d", pid,
            status.pid, status.pid, pid);
    if (pid == getpid())
        return error_create("cannot attach to %d: that is sprof itself; give another PID", pid);
    pid_t tid = live_thread(pid, &stat);
    if (!tid)
        return error_create("cannot attach to %d: it has exited, and is a zombie", pid);
    if (stat.in_kernel_only)
        return error_create("cannot attach to %d: it is a kernel thread; sprof profiles programs",
                            pid);
    AUTO_CLOSE int fd = procfs_open("%d/maps", tid);
    return fd < 0 ? denied(pid, tid) : NULL;
}

struct error *access_check_ptrace(pid_t pid)
{
    struct task_stat stat;
    struct task_status status;
    pid_t tid = live_thread(pid, &stat);
    /* The file needs the same right as a seize, Yama included. A seize of thread 0 reaches no
     * one, so only a filter on the call itself answers it with anything but ESRCH. */
    AUTO_CLOSE int fd = procfs_open("%d/mem", tid);
    if (fd < 0 || (procfs_status(tid, &status) && status.tracer_pid) ||
        (ptrace(PTRACE_SEIZE, 0, NULL, NULL) != 0 && errno != ESRCH))
        return denied(pid, tid);
    return NULL;
}

char *access_explain_perf(int errnum)
{
    long paranoid = procfs_setting("kernel/perf_event_paranoid", 2);
    if (errnum == EMFILE || errnum == ENFILE)
        return estrdup("they need one descriptor for each thread and CPU; raise ulimit -n");
    if (errnum == ENOMEM)
        return estrdup("there is no locked memory left for their buffers; raise ulimit -l");
    if (errnum == ENOSYS || errnum == ENOENT || errnum == ENODEV)
        return estrdup("this kernel or container has none");
    if (errnum != EACCES && errnum != EPERM)
        return estrdup(strerror(errnum));
    if (paranoid > 1 && geteuid() != 0)
        return easprintf("kernel.perf_event_paranoid is %ld; set it to 1, or run sprof as root or "
                         "with CAP_PERFMON",
                         paranoid);
    return estrdup(
        "a seccomp filter or security module denies them; in a container add CAP_PERFMON");
}
