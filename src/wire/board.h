/* One page that sprof shares with every process that has its preloaded library. A process needs no
 * system call to write to it, so it tells of losses here when it can ask sprof for nothing. Like
 * wire/calls.h, this may change. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum loss_cause {
    LOSS_FILTERED,
    LOSS_UNREACHABLE,
    LOSS_STOPPED,
    LOSS_TIMEOUT,
    LOSS_NO_MEMORY,
    LOSS_NO_DESCRIPTOR,
    LOSS_CAUSE_COUNT
};

/* What the seccomp filters of the programs so far would do to the library's system calls. */
enum filters_seen {
    SEEN_LENIENT_FILTER = 1,
    SEEN_HARSH_FILTER = 2,
};

struct board {
    _Atomic uint32_t is_read;     /* until the recording ends */
    _Atomic uint32_t was_stopped; /* sprof was, when it was last waited for */
    _Atomic uint32_t causes;      /* a bit for each enum loss_cause */
    _Atomic uint32_t filters_seen;
    _Alignas(64) _Atomic uint64_t lost_calls, lost_events;
};

/* sprof also listens here, for a program in a network namespace of its own. The numbers are its PID
 * and a random one. */
#define BOARD_SOCKET_FORMAT "/tmp/.sprof-%d-%llx"
