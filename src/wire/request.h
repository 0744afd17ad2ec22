/* What libsprof asks of sprof. Programs ship with libsprof, so nothing here may change its
 * meaning: add to it. A request is the text of a control message with SPROF_IS_REQUEST_. */
#pragma once

#include <stdint.h>

enum request_kind {
    REQUEST_HELLO = 1,
    REQUEST_RING = 2,  /* the answer carries its descriptor */
    REQUEST_DRAIN = 3, /* read the rings now */
    REQUEST_MAPS = 4,  /* the same, and then the process's mappings, which have changed */
    REQUEST_ACTIVE = 5,
    REQUEST_BEGIN = 6,
    REQUEST_TIMELINE_BEGIN = 7,
    REQUEST_START = 8,
    REQUEST_STOP = 9,
    REQUEST_END_SAVE = 10,
    REQUEST_END_DROP = 11,
    REQUEST_DETACH = 12,

    /* From the preloaded library; wire/calls.h has what they give. A module is named by its bias.
     */
    REQUEST_CALL_TABLE = 64,
    REQUEST_PLAN = 65,        /* the module, and the place of its trampolines or 0 */
    REQUEST_PLAN_FAILED = 66, /* the module, and an errno */
    REQUEST_STUBS = 67,       /* their address, and the process that they were forked from or 0 */
    REQUEST_BOARD = 68,       /* the answer carries the descriptor of wire/board.h */
};

struct request {
    uint32_t kind;
    uint32_t ring_version; /* with REQUEST_RING */
    uint64_t arguments[2];
};

struct answer {
    int32_t status; /* enum sprof_status */
    int32_t profiler_pid;
};

/* A program cannot know that sprof has attached to it, so sprof tells it: it finds this structure
 * in a section of its own, and writes ATTACH_FLAG_SET where `word` points. The magic is set once
 * that pointer is sound. */
#define ATTACH_FLAG_SECTION "sprof_bell"
#define ATTACH_FLAG_MAGIC UINT64_C(0x316c6c6562727073)
enum {
    ATTACH_FLAG_SET = 1
};

struct attach_flag {
    uint64_t magic;
    uint32_t *word;
};

/* For sprof_self_attach, sprof gets a SEQPACKET socket as SELF_FD and the option below. It sends
 * SELF_GREETING and its PID as text, waits for one byte that says that it may attach, and sends
 * '+' once it has, or '-' and why it has not. */
#define SELF_OPTION "--self-attach"
#define SELF_GREETING "sprof self-attach 1 "
enum {
    SELF_FD = 3
};
