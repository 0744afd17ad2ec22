#include "target/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"

PRINTF_LIKE(1, 0) static int open_formatted(const char *format, va_list arguments)
{
    char path[128] = "/proc/";
    vsnprintf(path + strlen(path), sizeof path - strlen(path), format, arguments);
    return open(path, O_RDONLY | O_CLOEXEC);
}

#define OPEN_WITH_ARGUMENTS(format)                                                                \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        int opened = open_formatted(format, arguments);                                            \
        va_end(arguments);                                                                         \
        opened;                                                                                    \
    })

int procfs_open(const char *format, ...)
{
    return OPEN_WITH_ARGUMENTS(format);
}

bool procfs_reread(int fd, char *text, size_t room)
{
    ssize_t size = fd < 0 ? -1 : pread(fd, text, room - 1, 0);
    text[size < 0 ? 0 : size] = '\0';
    return size >= 0;
}

bool procfs_read(char *text, size_t room, const char *format, ...)
{
    AUTO_CLOSE int fd = OPEN_WITH_ARGUMENTS(format);
    return procfs_reread(fd, text, room);
}

char *procfs_read_all(size_t *size, const char *format, ...)
{
    AUTO_CLOSE int fd = OPEN_WITH_ARGUMENTS(format);
    if (fd < 0)
        return NULL;
    VEC(char) text = {0};
    for (ssize_t got = 1; got > 0;) {
        vec_reserve(&text, text.count + 4096);
        got = read(fd, text.items + text.count, text.capacity - text.count);
        text.count += got > 0 ? (size_t)got : 0;
    }
    if (size)
        *size = text.count;
    vec_push(&text, '\0');
    return text.items;
}

char *procfs_command_line(pid_t pid)
{
    size_t size = 0;
    AUTO_FREE char *words = procfs_read_all(&size, "%d/cmdline", pid);
    /* A server that sets its own title fills the rest with NULs. */
    while (size > 2 && !words[size - 1] && !words[size - 2])
        size--;
    return size ? text_command_line(words, size) : NULL;
}

static void copy_name(char *name, const char *text, size_t length)
{
    snprintf(name, TASK_NAME_SIZE, "%.*s", (int)min_u64(length, TASK_NAME_SIZE - 1), text);
}

bool procfs_stat(pid_t pid, pid_t tid, struct task_stat *stat)
{
    enum { /* numbered as in proc(5) */
        FIRST_NUMBER = 4,
        FLAGS = 9,
        UTIME = 14,
        STIME = 15,
        CUTIME = 16,
        CSTIME = 17,
        NUM_THREADS = 20,
        RSS = 24,
        START_CODE = 26,
        EXIT_SIGNAL = 38,
        PROCESSOR = 39
    };
    enum {
        PF_EXITING = 0x4,
        PF_FORKNOEXEC = 0x40,
        PF_IO_WORKER = 0x10,
        PF_KTHREAD = 0x200000
    };
    char text[1024];
    bool is_read = tid ? procfs_read(text, sizeof text, "%d/task/%d/stat", pid, tid)
                       : procfs_read(text, sizeof text, "%d/stat", pid);
    if (!is_read)
        return false;
    char *name = strchr(text, '(');
    char *at = strrchr(text, ')');
    if (!name || !at || strlen(at) < 4)
        return false;
    copy_name(stat->name, name + 1, (size_t)(at - name - 1));
    stat->running = at[2] == 'R';
    stat->exited = at[2] == 'Z' || at[2] == 'X';
    at += 3;
    uint64_t fields[PROCESSOR + 1];
    for (size_t i = FIRST_NUMBER; i <= PROCESSOR; i++)
        fields[i] = strtoull(at, &at, 10);
    stat->in_kernel_only = fields[FLAGS] & (PF_IO_WORKER | PF_KTHREAD);
    stat->has_run_exec = !(fields[FLAGS] & PF_FORKNOEXEC);
    stat->is_exiting = fields[FLAGS] & PF_EXITING;
    stat->exit_signal = (int)fields[EXIT_SIGNAL];
    stat->is_loaded = fields[START_CODE];
    stat->thread_count = fields[NUM_THREADS];
    stat->cpu = (int)fields[PROCESSOR];
    uint64_t step_ns = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    stat->user_ns = fields[UTIME] * step_ns;
    stat->system_ns = fields[STIME] * step_ns;
    stat->reaped_cpu_ns = (fields[CUTIME] + fields[CSTIME]) * step_ns;
    stat->reaped_system_ns = fields[CSTIME] * step_ns;
    stat->resident_bytes = fields[RSS] * (uint64_t)getpagesize();
    return true;
}

bool task_is_gone(pid_t tid)
{
    return sched_getscheduler(tid) < 0 && errno == ESRCH;
}

bool procfs_has_ended(pid_t pid, pid_t tid, struct task_stat *stat)
{
    *stat = (struct task_stat){0};
    return procfs_stat(pid, tid, stat) ? stat->exited : errno == ENOENT || errno == ESRCH;
}

bool procfs_process_has_ended(pid_t pid)
{
    if (task_is_gone(pid))
        return true;
    /* One read can catch the old main thread just as another has replaced it by exec. */
    struct task_stat stat;
    for (int reads = 0; reads < 2; reads++)
        if (!procfs_has_ended(pid, pid, &stat) || stat.thread_count > 1)
            return false;
    return true;
}

/* The number in the given column of a line of /proc/PID/status, or in its last column. */
static long status_number(char *text, const char *key, int column)
{
    char *line = strstr(text, key);
    if (!line)
        return 0;
    char *at = line + strlen(key);
    long number = 0;
    for (int done = 0; done < column && *at == '\t'; done++)
        number = strtol(at, &at, 10);
    return number;
}

bool procfs_status(pid_t tid, struct task_status *status)
{
    char text[4096];
    if (!procfs_read(text, sizeof text, "%d/status", tid) || !strchr(text, '\t'))
        return false;
    *status = (struct task_status){
        .pid = (pid_t)status_number(text, "\nTgid:", 1),
        .parent_pid = (pid_t)status_number(text, "\nPPid:", 1),
        .tracer_pid = (pid_t)status_number(text, "\nTracerPid:", 1),
        .inner_pid = (pid_t)status_number(text, "\nNStgid:", INT32_MAX),
        .inner_tid = (pid_t)status_number(text, "\nNSpid:", INT32_MAX),
        .uid = (uid_t)status_number(text, "\nUid:", 2),
    };
    const char *name = strchr(text, '\t') + 1;
    copy_name(status->name, name, strcspn(name, "\n"));
    return status->pid > 0;
}

bool procfs_is_of_own_namespace(void)
{
    /* That line has an id for each namespace, from that of /proc inwards. */
    AUTO_FREE char *text = procfs_read_all(NULL, "self/status");
    AUTO_FREE char *line = easprintf("\nNStgid:\t%d\n", getpid());
    return text && (strstr(text, line) || !strstr(text, "\nNStgid:"));
}

static void list_numbered_entries(const char *path, pid_list *ids)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            vec_push(ids, id);
    }
    closedir(folder);
}

void procfs_processes(pid_list *pids)
{
    list_numbered_entries("/proc", pids);
}

void procfs_threads(pid_t pid, pid_list *tids)
{
    AUTO_FREE char *path = easprintf("/proc/%d/task", pid);
    list_numbered_entries(path, tids);
}

void procfs_children(pid_t pid, pid_t tid, pid_list *pids)
{
    AUTO_FREE char *text = procfs_read_all(NULL, "%d/task/%d/children", pid, tid);
    long child;
    for (char *at = text; at && (child = strtol(at, &at, 10)) > 0;)
        vec_push(pids, (pid_t)child);
}

bool procfs_parse_schedstat(const char *text, struct sched_times *times)
{
    char *at;
    times->cpu_ns = strtoull(text, &at, 10);
    times->queued_ns = strtoull(at, &at, 10);
    times->slices = strtoull(at, &at, 10);
    return *at == '\n';
}

bool procfs_switches(pid_t pid, pid_t tid, struct switch_counts *counts)
{
    AUTO_FREE char *text = procfs_read_all(NULL, "%d/task/%d/status", pid, tid);
    if (!text || !*text)
        return false;
    counts->sleeps = (uint64_t)status_number(text, "\nvoluntary_ctxt_switches:", 1);
    counts->preemptions = (uint64_t)status_number(text, "\nnonvoluntary_ctxt_switches:", 1);
    return true;
}

uint64_t procfs_parse_sched_stamp(const char *text)
{
    /* It is in milliseconds, with six decimals. */
    const char *line = strstr(text, "\nse.exec_start ");
    char *at = line ? strchr(line, ':') : NULL;
    if (!at)
        return 0;
    uint64_t whole = strtoull(at + 1, &at, 10);
    return *at == '.' ? whole * MILLISECOND + strtoull(at + 1, NULL, 10) : 0;
}

bool procfs_parse_syscall(const char *text, struct blocked_call *call)
{
    char *at;
    *call = (struct blocked_call){.syscall = strtol(text, &at, 10)};
    if (at == text)
        return false;
    for (size_t i = 0; call->syscall >= 0 && i < 6; i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return true;
}

static bool read_clock_offset(pid_t pid, uint64_t *offset_ns)
{
    char text[128];
    if (!procfs_read(text, sizeof text, "%d/timens_offsets", pid) || !*text)
        return false;
    /* The first line is that clock's: its name, seconds and nanoseconds. */
    char *at = text + strcspn(text, " ");
    uint64_t seconds = (uint64_t)strtoll(at, &at, 10);
    *offset_ns = seconds * SECOND + strtoull(at, NULL, 10);
    return true;
}

uint64_t procfs_kernel_clock_shift_ns(void)
{
    uint64_t offset_ns;
    return read_clock_offset(getpid(), &offset_ns) ? offset_ns : 0;
}

uint64_t procfs_process_clock_shift_ns(pid_t pid)
{
    uint64_t offset_ns;
    return read_clock_offset(pid, &offset_ns) ? procfs_kernel_clock_shift_ns() - offset_ns : 0;
}

void procfs_idle_times(time_list *idle_ns)
{
    enum {
        IDLE = 3,
        IOWAIT = 4
    };
    AUTO_FREE char *text = procfs_read_all(NULL, "stat");
    for (char *at = text; at && (at = strstr(at, "\ncpu"));) {
        size_t cpu = strtoul(at + strlen("\ncpu"), &at, 10);
        uint64_t ticks[IOWAIT + 1];
        for (size_t i = 0; i < COUNT_OF(ticks); i++)
            ticks[i] = strtoull(at, &at, 10);
        if (cpu >= CPU_SETSIZE)
            break;
        vec_extend(idle_ns, cpu + 1);
        idle_ns->items[cpu] =
            (ticks[IDLE] + ticks[IOWAIT]) * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    }
}

long procfs_setting(const char *name, long otherwise)
{
    char text[32];
    return procfs_read(text, sizeof text, "sys/%s", name) ? strtol(text, NULL, 10) : otherwise;
}
