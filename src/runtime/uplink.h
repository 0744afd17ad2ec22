/* The preloaded library's link to the sprof that launched the program. libsprof itself has none:
 * there the board is NULL, and the link is never cut. */
#pragma once

#include <stdbool.h>
#include <sys/un.h>

#include "runtime/macros.h"
#include "wire/board.h"

struct uplink {
    struct board *board;
    struct sockaddr_un address; /* of sprof's socket in the file system */
    char status_path[32];       /* sprof's stat file */
    _Atomic uint32_t cuts;      /* seccomp filters that are harsh, or have yet to be judged */
};

extern HIDDEN struct uplink uplink;

/* If so, the library must make no system call. */
ALWAYS_INLINE bool uplink_is_cut(void)
{
    return UNLIKELY(uplink.cuts);
}

ALWAYS_INLINE void uplink_note(enum loss_cause cause)
{
    struct board *board = uplink.board;
    if (board && !(RELAXED(board->causes) & 1U << cause))
        board->causes |= 1U << cause;
}

/* A connection, or -1 with errno set. That is ECONNREFUSED if sprof has died. */
int uplink_connect(void);

/* Whether sprof has been stopped by a signal or a debugger. */
bool uplink_peer_is_stopped(void);

/* The same, but it looks only if the last wait for sprof ended that way. */
bool uplink_peer_is_still_stopped(void);
