#include "record/control.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "target/procfs.h"

enum {
    MAX_CONNECTIONS = 8, /* past this, the oldest that has sent nothing is dropped */
    ACCEPTS_AT_ONCE = 64,
    MAX_LISTENERS = 16,
};

void control_init(struct control *control)
{
    *control = (struct control){.ready_fd = epoll_create1(EPOLL_CLOEXEC),
                                .lines_fd = -1,
                                .lines_peer_fd = -1,
                                .folder_fd = -1};
}

void control_deinit(struct control *control)
{
    vec_each(connection, &control->connections)
        close(connection->fd);
    vec_deinit(&control->connections);
    fd_close(&control->ready_fd);
    control_stop_listening(control);
    fd_close(&control->lines_fd);
    fd_close(&control->lines_peer_fd);
    fd_close(&control->folder_fd);
    free(TAKE(control->lines_path));
}

static int watched(const struct control *control, int fd)
{
    epoll_ctl(control->ready_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
    return fd;
}

/* A pseudo-terminal, because a FIFO would harm a sender once sprof is dead: opening it blocks, and
 * writing to it raises SIGPIPE. The path goes through a folder that sprof holds open, so it fails
 * at once when sprof is gone, even if another process has its PID by then. */
void control_open_lines(struct control *control)
{
    control->lines_fd = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (control->lines_fd >= 0 && unlockpt(control->lines_fd) == 0)
        control->lines_peer_fd =
            ioctl(control->lines_fd, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    control->folder_fd = procfs_open("%d/fd", getpid());
    struct termios modes;
    if (control->folder_fd < 0 || tcgetattr(control->lines_peer_fd, &modes) != 0) {
        fd_close(&control->lines_fd);
        return;
    }
    watched(control, control->lines_fd);
    cfmakeraw(&modes);
    tcsetattr(control->lines_peer_fd, TCSANOW, &modes);
    fchmod(control->lines_peer_fd, 0600);
    control->lines_path =
        easprintf("/proc/%d/fd/%d/%d", getpid(), control->folder_fd, control->lines_peer_fd);
}

static bool listen_on(struct control *control, const struct sockaddr_un *address, socklen_t size)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)address, size) != 0 ||
        listen(fd, SOMAXCONN) != 0)
        return false;
    vec_push(&control->listeners, watched(control, fd_take(&fd)));
    return true;
}

static bool listen_as(struct control *control, pid_t pid)
{
    struct sockaddr_un address;
    socklen_t size = sprof_address_(&address, pid);
    return listen_on(control, &address, size);
}

void control_listen_at(struct control *control, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    if (!listen_on(control, &address, sizeof address))
        return;
    control->socket_path = estrdup(path);
    /* As with the other sockets, a peer is checked when it is accepted. */
    chmod(path, 0666);
}

bool control_listen(struct control *control, const struct tasks *tasks, uid_t program_uid)
{
    control->tasks = tasks;
    control->program_uid = program_uid;
    bool has_all = true;
    vec_each(process, &tasks->processes)
        if ((*process)->is_root && tasks->scope != SCOPE_CGROUP &&
            control->listeners.count < MAX_LISTENERS)
            has_all &= listen_as(control, (*process)->pid);
    return listen_as(control, getpid()) && has_all;
}

void control_stop_listening(struct control *control)
{
    vec_each(fd, &control->listeners)
        close(*fd);
    vec_deinit(&control->listeners);
    if (control->socket_path)
        unlink(control->socket_path);
    free(TAKE(control->socket_path));
}

void control_answer(int reply_fd, enum sprof_status status, int passed_fd)
{
    if (reply_fd < 0)
        return;
    struct answer answer = {status, getpid()};
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof passed_fd)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&answer, sizeof answer},
                             .msg_iovlen = 1,
                             .msg_control = rights,
                             .msg_controllen = passed_fd < 0 ? 0 : sizeof rights};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header) {
        *header = (struct cmsghdr){CMSG_LEN(sizeof passed_fd), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(header), &passed_fd, sizeof passed_fd);
    }
    sendmsg(reply_fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    close(reply_fd);
}

void control_reply(int reply_fd, bool done, const char *text)
{
    if (reply_fd < 0)
        return;
    AUTO_FREE char *reply = easprintf("%c%s", done ? REPLY_DONE : REPLY_FAILED, text);
    send(reply_fd, reply, strlen(reply), MSG_NOSIGNAL | MSG_DONTWAIT);
    close(reply_fd);
}

static int take_connection(struct control *control, size_t index)
{
    struct connection *items = control->connections.items;
    int fd = items[index].fd;
    epoll_ctl(control->ready_fd, EPOLL_CTL_DEL, fd, NULL);
    memmove(items + index, items + index + 1,
            (--control->connections.count - index) * sizeof *items);
    return fd;
}

/* False if nobody is waiting. */
static bool accept_one(struct control *control)
{
    AUTO_CLOSE int fd = -1;
    for (size_t i = 0; fd < 0 && i < control->listeners.count; i++)
        fd = accept4(control->listeners.items[i], NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return false;
    /* A process that is followed only for being on this machine, or in a cgroup, has no say. */
    bool is_of_program =
        control->tasks->scope == SCOPE_FAMILY && tasks_process(control->tasks, peer.pid);
    if (peer.uid != 0 && peer.uid != geteuid() && peer.uid != control->program_uid &&
        !is_of_program)
        return true;
    if (control->connections.count == MAX_CONNECTIONS)
        close(take_connection(control, 0));
    vec_push(&control->connections, (struct connection){watched(control, fd_take(&fd)), peer.pid});
    return true;
}

static bool receive_message(struct control *control, struct command *command, int *reply_fd)
{
    for (size_t i = 0; i < control->connections.count;) {
        struct sprof_message_ message;
        ssize_t size = recv(control->connections.items[i].fd, &message, sizeof message, 0);
        if (size < 0 && errno == EAGAIN) {
            i++;
            continue;
        }
        command->sender_pid = control->connections.items[i].pid;
        AUTO_CLOSE int fd = take_connection(control, i);
        if (size > 0 && command_unpack(command, &message, (size_t)size)) {
            *reply_fd = command->wants_reply ? fd_take(&fd) : -1;
            return true;
        }
    }
    return false;
}

static bool receive_line(struct control *control, struct command *command)
{
    for (;;) {
        const char *newline = memchr(control->line, '\n', control->line_size);
        if (!newline && control->line_size < sizeof control->line) {
            ssize_t got = read(control->lines_fd, control->line + control->line_size,
                               sizeof control->line - control->line_size);
            control->line_size += got > 0 ? (size_t)got : 0;
            if (got > 0)
                continue;
        }
        size_t length = newline ? (size_t)(newline - control->line) + 1 : control->line_size;
        *command = (struct command){.time_ns = clock_now_ns()};
        command_parse(command, control->line, length);
        /* printf "SAMPLING ON" has no newline, and nothing more can follow it. */
        bool is_complete = newline || length == sizeof control->line ||
                           command->kind == COMMAND_ON || command->kind == COMMAND_OFF;
        if (!is_complete)
            return false;
        memmove(control->line, control->line + length, control->line_size -= length);
        bool was_cut = control->line_is_cut;
        control->line_is_cut = !newline && length == sizeof control->line;
        if (!was_cut || control->line_is_cut)
            return !was_cut;
    }
}

bool control_receive(struct control *control, struct command *command, int *reply_fd)
{
    *reply_fd = -1;
    for (int accepted = 0; accepted < ACCEPTS_AT_ONCE; accepted++) {
        if (receive_message(control, command, reply_fd)) {
            uint64_t sent_ns =
                command->time_ns + procfs_process_clock_shift_ns(command->sender_pid);
            command->time_ns = min_u64(sent_ns, clock_now_ns());
            return true;
        }
        if (!accept_one(control))
            break;
    }
    return receive_line(control, command);
}
