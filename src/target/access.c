#include "target/access.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "target/procfs.h"

enum {
    LEAST_FREE_DESCRIPTORS = 20
};

static struct error *check_descriptors(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    int missing = LEAST_FREE_DESCRIPTORS;
    for (rlim_t fd = 0; missing && fd < limit.rlim_cur; fd++)
        missing -= fcntl((int)fd, F_GETFD) < 0;
    if (missing)
        return error_from_errno(EMFILE,
                                "cannot start: sprof needs %d free descriptors, and the limit is "
                                "%d in all; raise ulimit -n",
                                LEAST_FREE_DESCRIPTORS, (int)limit.rlim_cur);
    return NULL;
}

struct error *access_check_self(void)
{
    TRY(check_descriptors());
    if (access("/proc/uptime", F_OK) != 0 && access("/proc/self", F_OK) != 0)
        return error_create("cannot start: /proc is not mounted; mount it with `mount -t proc proc "
                            "/proc`");
    if (!procfs_is_of_own_namespace())
        return error_create("cannot start: /proc shows another PID namespace than sprof's; mount "
                            "a new one, as `unshare --mount-proc` does");
    return NULL;
}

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

static struct error *denied(pid_t pid, pid_t tid, int errnum)
{
    if (errnum == EMFILE || errnum == ENFILE || errnum == ENOMEM)
        return error_from_errno(errnum, "cannot attach to %d: %m", pid);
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
    return fd < 0 ? denied(pid, tid, errno) : NULL;
}

struct error *access_check_ptrace(pid_t pid)
{
    struct task_stat stat;
    struct task_status status;
    pid_t tid = live_thread(pid, &stat);
    /* The file needs the same right as a seize, Yama included. A seize of thread 0 reaches no
     * one, so only a filter on the call itself answers it with anything but ESRCH. */
    AUTO_CLOSE int fd = procfs_open("%d/mem", tid);
    if (fd < 0 || (ptrace(PTRACE_SEIZE, 0, NULL, NULL) != 0 && errno != ESRCH))
        return denied(pid, tid, errno);
    if (procfs_status(tid, &status) && status.tracer_pid)
        return denied(pid, tid, EPERM);
    return NULL;
}

/* The kernel counts a capability for these only in the first user namespace, which maps every
 * user. */
static bool has_capability(unsigned number)
{
    char text[4096];
    if (procfs_read(text, sizeof text, "self/uid_map") && !strstr(text, " 4294967295"))
        return false;
    const char *line =
        procfs_read(text, sizeof text, "self/status") ? strstr(text, "CapEff:") : NULL;
    return line && strtoull(line + strlen("CapEff:"), NULL, 16) >> number & 1;
}

enum {
    SYS_ADMIN = 21,
    PERFMON = 38, /* these two since Linux 5.8 */
    BPF = 39,
};

struct error *access_check_bpf(void)
{
    if (has_capability(SYS_ADMIN) || (has_capability(BPF) && has_capability(PERFMON)))
        return NULL;
    if (geteuid() == 0)
        return error_create("this root lacks CAP_BPF and CAP_PERFMON; add those to the container");
    return error_create("it needs root, or CAP_BPF and CAP_PERFMON");
}

static char *explain_perf_denial(int errnum)
{
    long paranoid = procfs_setting("kernel/perf_event_paranoid", 2);
    /* Levels above 2 are Debian's and Ubuntu's own, and their test for them ignores CAP_PERFMON. */
    bool perfmon_counts = paranoid <= 2 && procfs_setting("kernel/cap_last_cap", 0) >= PERFMON;
    const char *capability = perfmon_counts ? "CAP_PERFMON" : "CAP_SYS_ADMIN";
    bool is_exempt = has_capability(SYS_ADMIN) || (perfmon_counts && has_capability(PERFMON));
    /* That setting denies with EACCES. */
    if (errnum != EACCES || paranoid <= 1 || is_exempt)
        return easprintf("a seccomp filter or security module denies them; in a container add %s",
                         capability);
    if (geteuid() == 0)
        return easprintf("kernel.perf_event_paranoid is %ld, and this root lacks %s; add that to "
                         "the container, or set it to 1 on the host",
                         paranoid, capability);
    return easprintf("kernel.perf_event_paranoid is %ld; set it to 1, or run sprof as root%s",
                     paranoid, perfmon_counts ? " or with CAP_PERFMON" : "");
}

char *access_explain_perf(int errnum)
{
    if (errnum == EMFILE || errnum == ENFILE)
        return estrdup("they need one descriptor for each thread and CPU; raise ulimit -n");
    if (errnum == ENOMEM)
        return estrdup("there is no locked memory left for their buffers; raise ulimit -l");
    if (errnum == ENOSYS || errnum == ENOENT || errnum == ENODEV)
        return estrdup("this kernel or container has none");
    if (errnum == EACCES || errnum == EPERM)
        return explain_perf_denial(errnum);
    return estrdup(strerror(errnum));
}
