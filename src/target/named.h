/* Finds the processes that run a program of some name. */
#pragma once

#include "target/procfs.h"

/* Appends those whose name, file or first argument matches `name`, which may be a glob. It leaves
 * out kernel threads, zombies, and this run of sprof. */
void named_processes(const char *name, pid_list *pids);
