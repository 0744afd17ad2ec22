/* The process whose JIT code is to be named, and the files in which it lists that code. */
#pragma once

#include <sys/types.h>

#include "spr/writer.h"

struct jit_owner {
    pid_t pid;
    pid_t inner_pid; /* as the process knows itself, in its PID namespace */
    uid_t uid;
    uint64_t clock_shift_ns; /* to add to its times, modulo 2^64, to get sprof's */
    char *advice;            /* how to get names from its runtime, or NULL */
    /* A descriptor of the jitdump file that it has mapped now, or -1. */
    int (*open_dump)(pid_t pid, pid_t inner_pid);
};

/* Anyone can write to /tmp, so a file counts only if the process's owner or root made it. Gives
 * `fd`; or closes it and gives -1, with a note on `name` if the file is a stranger's. */
int jit_owner_accept(const struct jit_owner *owner, int fd, const char *name,
                     struct spr_writer *writer);

/* A descriptor of its perf map, or -1. */
int jit_owner_open_map(const struct jit_owner *owner, struct spr_writer *writer);
