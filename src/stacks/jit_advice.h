/* What a user can run to get names for the JIT code of node or the JVM. */
#pragma once

#include "target/tasks.h"

/* A note that ends with the command, to be freed; or NULL for another runtime. `is_launch` says
 * that sprof's own command line has started the process, or an ancestor of it. */
char *jit_advice(const struct process *process, bool is_launch);
