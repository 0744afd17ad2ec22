/* Names one process's JIT code. A JIT may list its code late, so unnamed frames are tried again. */
#pragma once

#include <sys/types.h>

#include "symbols/catalog.h"

struct jit_owner {
    pid_t pid;
    pid_t inner_pid; /* as the process knows itself, in its PID namespace */
    uid_t uid;
};

struct jit *jit_create(struct catalog *catalog, struct jit_owner owner);
void jit_destroy(struct jit *jit);

/* Comes before the first frame in each results file. */
void jit_start_file(struct jit *jit, uint32_t module);

/* Remembers a frame for jit_resolve. */
void jit_add_frame(struct jit *jit, uint32_t frame, uint64_t address);

/* Reads what is new in the map, and writes the sites of the frames that it now names. */
void jit_resolve(struct jit *jit);

/* Writes the frames that still have no name as "[jit]". */
void jit_end_file(struct jit *jit);
