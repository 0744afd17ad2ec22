/* Talks to sprof from the program that it profiles. There is nothing to link. See sprof(3). */
#ifndef SPROF_SPROF_H
#define SPROF_SPROF_H

#ifdef SPROF_DISABLE

#define sprof_debug_string(text) ((void)sizeof(text))

#else

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* Names that end in an underscore are not part of the interface. */

#ifdef __cplusplus
extern "C" {
#endif

/* Strict ISO modes hide syscall(), so it is declared here under a name of its own. */
long sprof_syscall_(long number, ...) __asm__("syscall");

enum {
    SPROF_PROTOCOL_ = 1,
    SPROF_WANTS_REPLY_ = 1,
    SPROF_MAX_TEXT_ = 1024,
    SPROF_REPLY_TIMEOUT_MS_ = 1000
};

/* One message on one connection. Only as much of `text` is sent as is used, with no NUL. */
struct sprof_message_ {
    uint16_t protocol, flags;
    int32_t tid;
    uint64_t time_ns; /* CLOCK_MONOTONIC */
    char text[SPROF_MAX_TEXT_];
};

/* sprof listens under its own PID and under the program's. */
static __inline__ socklen_t sprof_address_(struct sockaddr_un *address, long pid)
{
    memset(address, 0, sizeof *address);
    address->sun_family = AF_UNIX;
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 +
                       (size_t)sprintf(address->sun_path + 1, "sprof/%ld", pid));
}

/* A connection to a listener that is this user's or root's, or -1. It never blocks. */
static __inline__ int sprof_connect_(long pid)
{
    const long peer_credentials = 17; /* SO_PEERCRED, which strict ISO modes hide too */
    struct sockaddr_un address;
    socklen_t address_size = sprof_address_(&address, pid);
    uint32_t peer[3]; /* pid, uid and gid */
    socklen_t size = sizeof peer;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    if (connect(fd, (struct sockaddr *)&address, address_size) == 0 &&
        getsockopt(fd, SOL_SOCKET, (int)peer_credentials, peer, &size) == 0 &&
        (peer[1] == 0 || peer[1] == geteuid()))
        return fd;
    close(fd);
    return -1;
}

static __inline__ int sprof_send_(int fd, const char *text, int flags)
{
    struct sprof_message_ message;
    int64_t now[2]; /* seconds and nanoseconds */
    size_t length = strlen(text) < sizeof message.text ? strlen(text) : sizeof message.text;
    sprof_syscall_(SYS_clock_gettime, 1L, now);
    message.protocol = SPROF_PROTOCOL_;
    message.flags = (uint16_t)flags;
    message.tid = (int32_t)sprof_syscall_(SYS_gettid);
    message.time_ns = (uint64_t)(now[0] * 1000000000 + now[1]);
    memcpy(message.text, text, length);
    return send(fd, &message, offsetof(struct sprof_message_, text) + length, MSG_NOSIGNAL) > 0;
}

static __inline__ int sprof_find_(void)
{
    const char *control = getenv("SPROF_CONTROL");
    int fd = sprof_connect_(getpid());
    if (fd < 0 && control && strncmp(control, "/proc/", 6) == 0)
        fd = sprof_connect_(strtol(control + 6, NULL, 10));
    return fd < 0 ? sprof_connect_(getppid()) : fd;
}

/* Sends "SAMPLING ON", "SAMPLING OFF", "SAMPLING THREAD <tid>", or any other text as a marker.
 * A command returns once it is in force. With no profiler it does nothing. It keeps errno. */
static __inline__ void sprof_debug_string(const char *text)
{
    int saved_errno = errno;
    struct pollfd reply;
    reply.fd = text ? sprof_find_() : -1;
    reply.events = POLLIN;
    if (reply.fd >= 0) {
        int is_command = strncmp(text, "SAMPLING ", 9) == 0 || strncmp(text, "sampling ", 9) == 0;
        int interruptions = 0;
        if (sprof_send_(reply.fd, text, is_command ? SPROF_WANTS_REPLY_ : 0) && is_command)
            while (poll(&reply, 1, SPROF_REPLY_TIMEOUT_MS_) < 0 && ++interruptions < 8)
                continue;
        close(reply.fd);
    }
    errno = saved_errno;
}

#ifdef __cplusplus
}
#endif

#endif
#endif
