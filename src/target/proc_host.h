/* The host that is this machine. */
#pragma once

#include "base/notes.h"
#include "target/discovery.h"
#include "target/host.h"

struct proc_host {
    struct host host;
    struct tasks *tasks;
    const struct notes *notes;
    struct interpreters *interpreters; /* may be NULL; it is for the samplers */
    struct discovery discovery;
    int own_sched_fd, own_schedstat_fd; /* of the thread that samples; or -1 */
    size_t spare_fds;     /* whoever keeps descriptors for threads takes them off this */
    const char *at_stake; /* what is lost of a thread that may not be read, for the note */
};

/* Both are borrowed. It must not move, and must outlive the threads in `tasks`. With `adopts`,
 * sprof's new children are the program's orphans. */
void proc_host_init(struct proc_host *host, struct tasks *tasks, const struct notes *notes,
                    bool adopts);
void proc_host_deinit(struct proc_host *host);

/* sprof has let a stopped thread go. What is left of that stop is not to be read as a wait. */
void proc_host_see_release(struct proc_host *host, struct thread *thread);
