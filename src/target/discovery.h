/* Finds new threads and children by polling, for when the kernel does not report them. */
#pragma once

#include "target/tasks.h"

struct unborn {
    pid_t pid;
    int tries_left;
};

struct discovery {
    int last_pid_fd;
    pid_t probed_up_to;
    VEC(struct unborn) unborn; /* ids that are taken, but do not show in /proc yet */
    uint64_t scan_due_ns;
    bool adopts;           /* sprof's new children are the target's orphans */
    pid_list old_children; /* such as those that a shell made before it became sprof */
};

void discovery_init(struct discovery *discovery, bool adopts);
void discovery_deinit(struct discovery *discovery);

/* Looks through every followed process. The cost grows with the number of threads. */
void discovery_scan(struct discovery *discovery, struct tasks *tasks);

/* Looks at the ids that the kernel has handed out since the last call, and scans now and then.
 * Cheap enough for every tick. */
void discovery_poll(struct discovery *discovery, struct tasks *tasks, uint64_t now_ns);
