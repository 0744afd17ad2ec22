/* Which processes are in a control group, in either version of cgroups. */
#pragma once

#include "base/error.h"
#include "target/procfs.h"

/* Finds a group's folder from its path, or from its name as /proc/PID/cgroup gives it. `folder` is
 * to be freed. */
MUST_USE struct error *members_find_folder(const char *typed, char **folder);

/* Appends those of the group and of the groups below it. False if the group has been removed. */
bool members_list(const char *folder, pid_list *pids);

/* The CPU time that they have ever used; 0 if this group does not count it. */
uint64_t members_cpu_ns(const char *folder);
