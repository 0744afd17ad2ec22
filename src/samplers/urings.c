#include "samplers/urings.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "samplers/descriptors.h"

/* A process may close one descriptor and open another, which leaves their number as it was. */
#define RESCAN_NS (100 * MILLISECOND)
/* Scans take a thousandth of the time, and may use this much of that in advance. */
#define SCAN_ADVANCE_NS (2 * MILLISECOND)

enum {
    SCAN_COST_FACTOR = 1000,
    MOST_RINGS = 8,
    WINDOW = 32,
    HALF_WINDOW = WINDOW / 2,
    FOLDER_ENTRY_BYTES = 32,
    DOT_ENTRIES = 2,
    /* The kernel's, which old headers lack. */
    ENTER_GETEVENTS = 1,
    ENTER_REGISTERED_RING = 16,
};

/* The descriptors around the lowest free one, which the kernel gives out next. To watch these takes
 * little time however many the process has, so it goes on between scans. */
struct window {
    int first;
    uint32_t open_bits; /* those that have been read */
};

struct urings {
    struct proc_host *host;
    int folder_fd;                   /* /proc/PID/fd, or -1 */
    off_t scanned_count, last_count; /* of descriptors; always 0 before Linux 6.2 */
    struct window window;
    uint64_t scanned_ns;
    uint64_t paid_ns; /* when the scans so far are paid for */
    int rings[MOST_RINGS];
    size_t ring_count;
    bool has_generator;
};

static void urings_deinit(void *state)
{
    struct urings *urings = state;
    urings->host->spare_fds += urings->folder_fd >= 0;
    fd_close(&urings->folder_fd);
}

static const struct attachment_type urings_type = {.size = sizeof(struct urings),
                                                   .deinit = urings_deinit};

static struct urings *urings_of(struct proc_host *host, struct process *process)
{
    struct urings *urings = attachment_get(&process->attachments, &urings_type);
    if (urings->host)
        return urings;
    urings->host = host;
    urings->folder_fd = host->spare_fds ? procfs_open("%d/fd", process->pid) : -1;
    host->spare_fds -= urings->folder_fd >= 0;
    return urings;
}

static bool names_generator(const char *name)
{
    return text_equal(name, "zero") || text_equal(name, "full") || text_equal(name, "random") ||
           text_equal(name, "urandom");
}

/* A ring's fdinfo has a line for each file that is registered with it, and may since be closed. */
static bool has_registered_generator(pid_t pid, int ring)
{
    AUTO_FREE char *text = procfs_read_all(NULL, "%d/fdinfo/%d", pid, ring);
    for (char *rest = text, *word; (word = strsep(&rest, " \n"));)
        if (names_generator(path_name(word)))
            return true;
    return false;
}

static void add_ring(struct urings *urings, int fd)
{
    for (size_t i = 0; i < urings->ring_count; i++)
        if (urings->rings[i] == fd)
            return;
    if (urings->ring_count < MOST_RINGS)
        urings->rings[urings->ring_count++] = fd;
}

/* It goes by names, since a stat of each file could block on a network. */
static void read_descriptor(struct urings *urings, int folder_fd, int fd)
{
    char number[16];
    char name[32] = "";
    snprintf(number, sizeof number, "%d", fd);
    if (readlinkat(folder_fd, number, name, sizeof name - 1) < 0)
        return;
    urings->has_generator |= text_starts_with(name, "/dev/") && names_generator(path_name(name));
    if (text_equal(name, "anon_inode:[io_uring]"))
        add_ring(urings, fd);
}

static void scan(struct urings *urings, pid_t pid)
{
    urings->ring_count = 0;
    urings->has_generator = false;
    AUTO_FREE char *path = easprintf("/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    int lowest_free = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        int fd = (int)strtol(entry->d_name, NULL, 10);
        lowest_free += fd == lowest_free; /* they come in rising order */
        read_descriptor(urings, dirfd(folder), fd);
    }
    closedir(folder);
    urings->window = (struct window){.first = (int)max_i64(lowest_free - HALF_WINDOW, 0)};
    for (size_t i = 0; i < urings->ring_count && !urings->has_generator; i++)
        urings->has_generator = has_registered_generator(pid, urings->rings[i]);
}

/* A bit for each open descriptor in the window that starts at `first`. */
static uint32_t list_window(int folder_fd, int first)
{
    _Alignas(struct dirent64) char entries[WINDOW * FOLDER_ENTRY_BYTES];
    if (lseek(folder_fd, DOT_ENTRIES + first, SEEK_SET) < 0)
        return 0;
    long size = syscall(SYS_getdents64, folder_fd, entries, sizeof entries);
    uint32_t bits = 0;
    for (long at = 0; at < size;) {
        unsigned short length;
        memcpy(&length, entries + at + offsetof(struct dirent64, d_reclen), sizeof length);
        long place = strtol(entries + at + offsetof(struct dirent64, d_name), NULL, 10) - first;
        bits |= place >= 0 && place < WINDOW ? UINT32_C(1) << place : 0;
        at += length;
    }
    return bits;
}

/* Reads the descriptors that are new in the window, and moves that up while it is full. */
static void follow_window(struct urings *urings)
{
    struct window *window = &urings->window;
    for (;;) {
        uint32_t bits = list_window(urings->folder_fd, window->first);
        for (uint32_t rest = bits & ~window->open_bits; rest; rest &= rest - 1)
            read_descriptor(urings, urings->folder_fd, window->first + __builtin_ctz(rest));
        window->open_bits = bits;
        if (bits != UINT32_MAX)
            return;
        *window = (struct window){window->first + HALF_WINDOW, bits >> HALF_WINDOW};
    }
}

static bool should_scan(const struct urings *urings, off_t count, uint64_t now_ns)
{
    if (now_ns >= max_u64(urings->scanned_ns + RESCAN_NS, urings->paid_ns))
        return true;
    bool may_have_changed = urings->folder_fd < 0 || count != urings->scanned_count;
    return may_have_changed && urings->paid_ns <= now_ns + SCAN_ADVANCE_NS * SCAN_COST_FACTOR;
}

void urings_refresh(struct proc_host *host, struct process *process, uint64_t now_ns)
{
    struct urings *urings = urings_of(host, process);
    struct stat status = {0};
    if (urings->folder_fd >= 0)
        fstat(urings->folder_fd, &status);
    off_t count = status.st_size;
    if (should_scan(urings, count, now_ns)) {
        uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        scan(urings, process->pid);
        uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
        urings->scanned_count = count;
        urings->scanned_ns = now_ns;
        urings->paid_ns = max_u64(urings->paid_ns, now_ns) + cost_ns * SCAN_COST_FACTOR;
    } else if (urings->folder_fd >= 0 && (!count || count != urings->last_count)) {
        follow_window(urings);
    }
    urings->last_count = count;
}

bool urings_are_at_risk(const struct process *process)
{
    const struct urings *urings = attachment_find(&process->attachments, &urings_type);
    return urings && urings->ring_count && urings->has_generator;
}

/* The kernel moves the queue's head only once it has issued all the requests. Meanwhile it holds
 * the ring's lock, and newer kernels then leave out all lines but the four of any file. */
static bool is_submitting(pid_t pid, int ring)
{
    char text[1024];
    if (!procfs_read(text, sizeof text, "%d/fdinfo/%d", pid, ring))
        return false;
    long head;
    long tail;
    if (!fdinfo_number(text, "SqHead:", &head) || !fdinfo_number(text, "SqTail:", &tail))
        return !strstr(text, "UserFiles:");
    long poller = -1;
    fdinfo_number(text, "SqThread:", &poller);
    return head != tail && poller <= 0;
}

bool urings_are_submitting(const struct process *process)
{
    if (!urings_are_at_risk(process))
        return false;
    const struct urings *urings = attachment_find(&process->attachments, &urings_type);
    for (size_t i = 0; i < urings->ring_count; i++)
        if (is_submitting(process->pid, urings->rings[i]))
            return true;
    return false;
}

bool uring_submits_and_waits(long number, const uint64_t *arguments)
{
    return number == URING_ENTER_CALL && (uint32_t)arguments[1] && (uint32_t)arguments[2] &&
           arguments[3] & ENTER_GETEVENTS;
}

bool uring_has_completions(pid_t tid, const uint64_t *arguments)
{
    char text[512];
    long head;
    long tail;
    return !(arguments[3] & ENTER_REGISTERED_RING) &&
           procfs_read(text, sizeof text, "%d/fdinfo/%d", tid, (int)arguments[0]) &&
           fdinfo_number(text, "CqHead:", &head) && fdinfo_number(text, "CqTail:", &tail) &&
           (uint32_t)(tail - head) >= (uint32_t)arguments[2];
}
