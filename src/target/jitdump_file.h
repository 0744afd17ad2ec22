/* A runtime maps its jit-PID.dump as if it were code, to tell a profiler where the file is. */
#pragma once

#include "target/modules.h"

/* Whether the mapping has such a name, with any PID. */
bool jitdump_file_is_mapped_by(const struct mapped_code *code);

/* A descriptor of the mapping's file; or -1, also if it is named after another process, as the one
 * that a child inherits is. */
int jitdump_file_open(pid_t pid, pid_t inner_pid, const struct mapped_code *code);

/* The same for whichever such mapping the process has now. Any thread may call it. */
int jitdump_file_search(pid_t pid, pid_t inner_pid);
