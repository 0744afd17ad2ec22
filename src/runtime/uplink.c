#include "runtime/uplink.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct uplink uplink;

int uplink_connect(void)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ucred peer;
    if (fd < 0 || connect(fd, (struct sockaddr *)&uplink.address, sizeof uplink.address) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return -1;
    if (peer.uid == 0 || peer.uid == geteuid())
        return fd_take(&fd);
    errno = EACCES;
    return -1;
}

bool uplink_peer_is_stopped(void)
{
    AUTO_CLOSE int fd = open(uplink.status_path, O_RDONLY | O_CLOEXEC);
    char line[64] = "";
    const char *name_end = read(fd, line, sizeof line - 3) > 0 ? strrchr(line, ')') : NULL;
    return name_end && (name_end[2] == 'T' || name_end[2] == 't');
}

bool uplink_peer_is_still_stopped(void)
{
    return uplink.board && uplink.board->was_stopped && uplink_peer_is_stopped();
}
