#include "samplers/descriptors.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <sys/xattr.h>

#include "base/text.h"
#include "target/procfs.h"

#define PROTOCOL_ATTRIBUTE "system.sockprotoname"

enum { /* on every CPU; old headers lack them */
    PIDFD_OPEN_CALL = 434,
    PIDFD_GETFD_CALL = 438,
};

static struct short_text path_of(pid_t tid, uint64_t fd)
{
    struct short_text path;
    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", tid, (int)fd);
    return path;
}

/* The numbers are those of devices.txt, in the kernel's documentation. */
static enum descriptor_kind kind_of_device(dev_t device)
{
    unsigned driver = major(device);
    unsigned unit = minor(device);
    if (driver == 1 && (unit == 5 || (unit >= 7 && unit <= 9)))
        return DESCRIPTOR_GENERATOR;
    if (driver == 4 || driver == 5 || (driver >= 136 && driver <= 143))
        return DESCRIPTOR_TERMINAL;
    return DESCRIPTOR_OTHER;
}

enum descriptor_kind descriptor_kind(pid_t tid, uint64_t fd)
{
    struct stat status;
    if (stat(path_of(tid, fd).text, &status) != 0)
        return DESCRIPTOR_OTHER;
    if (S_ISCHR(status.st_mode))
        return kind_of_device(status.st_rdev);
    if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode))
        return DESCRIPTOR_FILE;
    return S_ISFIFO(status.st_mode) ? DESCRIPTOR_PIPE : DESCRIPTOR_OTHER;
}

bool fdinfo_number(const char *text, const char *key, long *number)
{
    const char *line = strstr(text, key);
    if (line)
        *number = strtol(line + strlen(key), NULL, 0);
    return line;
}

/* 0 if it cannot be read. */
static long read_number(pid_t tid, uint64_t fd, const char *key)
{
    char text[128];
    long number = 0;
    if (procfs_read(text, sizeof text, "%d/fdinfo/%d", tid, (int)fd))
        fdinfo_number(text, key, &number);
    return number;
}

bool descriptor_blocks(pid_t tid, uint64_t fd)
{
    return !(read_number(tid, fd, "flags:") & O_NONBLOCK);
}

uint64_t descriptor_position(pid_t tid, uint64_t fd)
{
    return (uint64_t)read_number(tid, fd, "pos:");
}

uint64_t descriptor_size(pid_t tid, uint64_t fd)
{
    struct stat status;
    bool is_regular = stat(path_of(tid, fd).text, &status) == 0 && S_ISREG(status.st_mode);
    return is_regular ? (uint64_t)status.st_size : UINT64_MAX;
}

/* Older kernels call every local socket "UNIX". */
static bool local_streams_have_own_name(void)
{
    char name[32] = "";
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && fgetxattr(fd, PROTOCOL_ATTRIBUTE, name, sizeof name - 1) > 0 &&
           !text_equal(name, "UNIX");
}

bool descriptor_keeps_messages_apart(pid_t tid, uint64_t fd)
{
    static const char *const prefixes[] = {"UDP", "RAW", "PING", "PACKET", "NETLINK"};
    char name[32] = "";
    getxattr(path_of(tid, fd).text, PROTOCOL_ATTRIBUTE, name, sizeof name - 1);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return text_equal(name, "UNIX") && local_streams_have_own_name();
}

bool descriptor_takes_one_pipeful(pid_t tid, uint64_t fd)
{
    struct utsname system;
    return descriptor_kind(tid, fd) == DESCRIPTOR_PIPE && uname(&system) == 0 &&
           strverscmp(system.release, "5.12") >= 0;
}

void descriptor_clear_error(pid_t pid, uint64_t fd)
{
    AUTO_CLOSE int process = (int)syscall(PIDFD_OPEN_CALL, pid, 0);
    AUTO_CLOSE int socket = (int)syscall(PIDFD_GETFD_CALL, process, (int)fd, 0);
    int error;
    if (socket >= 0)
        getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
}
