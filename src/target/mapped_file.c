#include "target/mapped_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "target/maps_file.h"
#include "target/memory_image.h"

enum {
    MOST_DESCRIPTORS = 4096, /* that are looked through */
    MOST_BYTES_BEFORE_CODE = 64 << 20,
};

/* A file's times are those of the kernel's last tick. */
#define LONGEST_TICK_NS (10 * MILLISECOND)

/* On overlayfs, stat can give another inode than a mapping shows: before Linux 6.8 that of the file
 * in its layer. So sprof maps the file itself, and compares what the kernel says of the two. */
static bool maps_alike(int fd, const struct mapped_code *code)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    bool is_same = maps_file_shows(getpid(), (uintptr_t)page, code->device, code->inode);
    munmap(page, 1);
    return is_same;
}

static int open_if_mapped(const char *path, const struct mapped_code *code, struct stat *status)
{
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode))
        return -1;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    /* Overlay and btrfs mounts show a device of their own in stat, so that is not compared. */
    return fd >= 0 && (status->st_ino == code->inode || maps_alike(fd, code)) ? fd_take(&fd) : -1;
}

int mapped_file_open(pid_t tid, const struct mapped_code *code, struct stat *status)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/proc/%d/root%s", tid, code->path);
    int fd = open_if_mapped(path, code, status);
    if (fd < 0)
        fd = open_if_mapped(code->path, code, status);
    snprintf(path, sizeof path, "/proc/%d/exe", tid);
    if (fd < 0)
        fd = open_if_mapped(path, code, status);
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, code->start,
             code->end);
    return fd < 0 ? open_if_mapped(path, code, status) : fd;
}

int mapped_file_open_held(pid_t tid, const struct mapped_code *code, struct stat *status)
{
    char path[64 + NAME_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd", tid);
    DIR *folder = opendir(path);
    if (!folder)
        return -1;
    int fd = -1;
    const struct dirent *entry;
    for (int i = 0; fd < 0 && i < MOST_DESCRIPTORS && (entry = readdir(folder)); i++) {
        /* Names come first, as a stat could block, on a network. One may have gained a suffix. */
        char name[PATH_MAX] = "";
        snprintf(path, sizeof path, "/proc/%d/fd/%s", tid, entry->d_name);
        if (readlink(path, name, sizeof name - 1) > 0 && text_starts_with(name, code->path))
            fd = open_if_mapped(path, code, status);
    }
    closedir(folder);
    return fd;
}

int mapped_file_open_twin(pid_t tid, const struct mapped_code *code, const union elf_head *loaded,
                          struct stat *status)
{
    AUTO_FREE char *path =
        easprintf("/proc/%d/root%.*s", tid, (int)maps_file_path_length(code->path), code->path);
    if (!elf_head_has_build_id(loaded) || stat(path, status) != 0 || !S_ISREG(status->st_mode))
        return -1;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    union elf_head head;
    bool is_twin =
        elf_head_read(&head, fd, 0) && elf_head_fingerprint(&head) == elf_head_fingerprint(loaded);
    return is_twin ? fd_take(&fd) : -1;
}

bool mapped_file_may_differ(pid_t tid, const struct mapped_code *code, const struct stat *status)
{
    uint64_t age_ns = saturating_sub(clock_now_ns(), code->seen_ns);
    uint64_t seen_unix_ns = clock_read_ns(CLOCK_REALTIME) - age_ns;
    uint64_t changed_unix_ns =
        (uint64_t)status->st_ctim.tv_sec * SECOND + (uint64_t)status->st_ctim.tv_nsec;
    if (changed_unix_ns + LONGEST_TICK_NS < seen_unix_ns)
        return false;
    /* A mapping that lasts keeps its inode, and shows whatever that holds. */
    return !maps_file_shows(tid, code->start, code->device, code->inode);
}

bool mapped_file_find_image(int fd, const struct mapped_code *code, union elf_head *head,
                            uint64_t *offset)
{
    uint64_t size = code->end - code->start;
    *offset = 0;
    if (elf_head_read(head, fd, 0) && elf_head_loads(head, code->offset, size))
        return true;
    /* An image that is mapped in place starts on a page. A JIT's buffer is not worth a search. */
    uint64_t reach = mapped_code_is_in_memory(code) ? 0 : MOST_BYTES_BEFORE_CODE;
    for (uint64_t back = 0; back < min_u64(code->offset, reach); back += (size_t)getpagesize()) {
        char magic[SELFMAG];
        uint64_t start = code->offset - back;
        if (pread(fd, magic, SELFMAG, (off_t)start) == SELFMAG &&
            memcmp(magic, ELFMAG, SELFMAG) == 0 && elf_head_read(head, fd, start) &&
            elf_head_loads(head, back, size)) {
            *offset = start;
            return true;
        }
    }
    return elf_head_read(head, fd, 0);
}

bool mapped_file_read_loaded_head(pid_t tid, const struct mapped_code *code, union elf_head *head)
{
    AUTO_FREE char *maps = procfs_read_all(NULL, "%d/maps", tid);
    struct mapped_code part;
    bool executable;
    for (char *at = maps; at && maps_file_next(&at, &part, &executable);)
        if (part.device == code->device && part.inode == code->inode && part.offset == 0)
            return memory_read(tid, part.start, head, sizeof *head) == sizeof *head &&
                   elf_head_is_valid(head);
    return false;
}
