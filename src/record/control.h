/* Receives commands: on sockets found by PID, and as lines written to $SPROF_CONTROL. */
#pragma once

#include "base/vec.h"
#include "target/tasks.h"
#include "wire/command.h"

struct connection {
    int fd;
    pid_t pid;
};

struct control {
    int ready_fd; /* readable when control_receive has something to look at */
    VEC(int) listeners;
    char *socket_path; /* of the one in the file system, or NULL */
    uid_t program_uid;
    const struct tasks *tasks;          /* these may send under any user */
    VEC(struct connection) connections; /* accepted, and yet to be read */

    int lines_fd, lines_peer_fd, folder_fd;
    char *lines_path; /* for SPROF_CONTROL, or NULL */
    char line[2 * SPROF_MAX_TEXT_];
    size_t line_size;
    bool line_is_cut; /* the rest of an overlong line is being dropped */
};

void control_init(struct control *control);
void control_deinit(struct control *control);

/* Sets `lines_path`, unless the machine has no pseudo-terminals. */
void control_open_lines(struct control *control);

/* Listens under sprof's PID, and under those of the first roots of a family. False if a name is
 * taken, as by another sprof on the same program. */
bool control_listen(struct control *control, const struct tasks *tasks, uid_t program_uid);

/* Listens in the file system too, which other network namespaces share. It may fail silently. */
void control_listen_at(struct control *control, const char *path);

/* Frees the names for another sprof. */
void control_stop_listening(struct control *control);

/* The next command, if one is there. `reply_fd` is for control_reply, or -1. */
bool control_receive(struct control *control, struct command *command, int *reply_fd);

/* Answers, and closes `reply_fd`. It never blocks. */
void control_reply(int reply_fd, bool done, const char *text);

/* The same for a request. `passed_fd` goes with the answer, unless it is -1. */
void control_answer(int reply_fd, enum sprof_status status, int passed_fd);
