#include "symbols/jit_owner.h"

#include <fcntl.h>
#include <sys/stat.h>

int jit_owner_accept(const struct jit_owner *owner, int fd, const char *name,
                     struct spr_writer *writer)
{
    AUTO_CLOSE int offered = fd;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    if (status.st_uid == owner->uid || status.st_uid == 0)
        return fd_take(&offered);
    spr_write_note(writer, 0,
                   "%s was not read: it belongs neither to the program's user nor to root", name);
    return -1;
}

int jit_owner_open_map(const struct jit_owner *owner, struct spr_writer *writer)
{
    const int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    AUTO_FREE char *path = easprintf("/tmp/perf-%d.map", owner->inner_pid);
    AUTO_FREE char *its_view = easprintf("/proc/%d/root%s", owner->pid, path);
    int fd = open(its_view, flags);
    if (fd < 0 && owner->pid == owner->inner_pid)
        fd = open(path, flags);
    return jit_owner_accept(owner, fd, path, writer);
}
