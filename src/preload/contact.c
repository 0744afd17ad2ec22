/* The process may have been born with a seccomp filter. Until that is known, this makes only the
 * system calls that the loader has just made. */
#include "preload/contact.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "preload/seccomp.h"
#include "runtime/client.h"
#include "runtime/sinks.h"
#include "runtime/uplink.h"
#include "wire/filter_count.h"

static void map_board(int fd)
{
    void *board = mmap(NULL, sizeof(struct board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    uplink.board = board == MAP_FAILED ? NULL : board;
}

/* Another process may have sprof's PID by now, so the file is checked before it is opened. */
static void open_board(const struct preload_settings *given)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", given->pid, given->board_fd);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink ||
        status.st_ino != given->board_inode || status.st_size != sizeof(struct board))
        return;
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
    map_board(fd);
}

/* A process of another user, or in a user namespace, cannot open sprof's descriptors. */
static void ask_for_board(void)
{
    AUTO_CLOSE int fd = -1;
    if (client_ask(REQUEST_BOARD, ASK_TIMEOUT_NS, &fd) == SPROF_OK)
        map_board(fd);
}

bool contact_make(const struct preload_settings *given)
{
    profiler_pid = given->pid;
    uplink.address.sun_family = AF_UNIX;
    snprintf(uplink.address.sun_path, sizeof uplink.address.sun_path, BOARD_SOCKET_FORMAT,
             given->pid, given->socket_number);
    snprintf(uplink.status_path, sizeof uplink.status_path, "/proc/%d/stat", given->pid);
    open_board(given);
    if (own_filter_count() > given->filter_count)
        seccomp_judge_inherited();
    if (uplink_is_cut() || !gate_poll())
        return false;
    if (!uplink.board)
        ask_for_board();
    return true;
}
