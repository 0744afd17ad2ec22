#include "elf/file_copy.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>

#include "base/memory.h"

enum {
    RECENT_WRITE_S = 3600,
    /* cp -p and tar set the time of writing back. Unpacking a container sets this one, though. */
    RECENT_CHANGE_S = 60,
};

bool file_is_recent(const struct stat *status)
{
    time_t now = time(NULL);
    return status->st_mtime > now - RECENT_WRITE_S || status->st_ctime > now - RECENT_CHANGE_S;
}

/* A device number would not tell bind mounts apart. 0 if it is not known. */
static long mount_id_of(int fd)
{
    static const char key[] = "mnt_id:";
    char path[48];
    char text[256] = "";
    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", fd);
    AUTO_CLOSE int info = open(path, O_RDONLY | O_CLOEXEC);
    const char *line =
        info >= 0 && read(info, text, sizeof text - 1) > 0 ? strstr(text, key) : NULL;
    return line ? strtol(line + strlen(key), NULL, 10) : 0;
}

bool file_is_on_foreign_mount(int fd)
{
    static const char *const own_places[] = {"/usr", "/", "/proc/self/cwd", "/proc/self/exe"};
    long mount = mount_id_of(fd);
    for (size_t i = 0; i < COUNT_OF(own_places); i++) {
        AUTO_CLOSE int place = open(own_places[i], O_PATH | O_CLOEXEC);
        if (place >= 0 && mount_id_of(place) == mount)
            return false;
    }
    return true;
}

int file_copy(int fd, uint64_t offset, uint64_t size)
{
    AUTO_CLOSE int copy = memfd_create("copy", MFD_CLOEXEC);
    for (off_t at = (off_t)offset; copy >= 0 && (uint64_t)at < offset + size;)
        if (sendfile(copy, fd, &at, offset + size - (uint64_t)at) <= 0)
            return -1;
    return fd_take(&copy);
}

int file_detach(int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size > MOST_COPY_BYTES ||
        !file_is_on_foreign_mount(fd))
        return fd;
    int copy = file_copy(fd, 0, (uint64_t)status.st_size);
    if (copy < 0)
        return fd;
    close(fd);
    return copy;
}
