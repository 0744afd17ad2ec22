/* Starts a program so that it inherits what it would have from sprof's own parent. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/error.h"

/* What sprof changes in itself, and the program must not inherit. */
struct inheritance {
    sigset_t blocked;
    struct sigaction on_child;
    struct rlimit descriptors;
};

/* Call before changing any of them. */
void inheritance_save(struct inheritance *inheritance);

/* Finds a program as execvp would, and checks that it can be run. `path` is to be freed. The
 * error's errnum is ENOENT if there is no such program. */
MUST_USE struct error *program_find(const char *name, char **path);

struct launch_request {
    const char *path;
    char *const *arguments;
    char *const *environment; /* NAME=VALUE additions, ended by NULL */
    const char *directory;    /* or NULL */
    const struct inheritance *inheritance;
};

struct launch {
    pid_t pid;
    int channel;
};

/* Forks a child that waits. Call it while sprof has one thread. */
MUST_USE struct error *launch_prepare(struct launch *launch, const struct launch_request *request);

/* Lets the child exec, and returns once it has. On failure the child is gone, and errnum is set. */
MUST_USE struct error *launch_release(struct launch *launch, const char *path);

/* Ends a child that has not been released. */
void launch_cancel(struct launch *launch);
