/* The limit that a process's control groups put on its CPU time, in either version of cgroups. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A zeroed one is no limit. */
struct cpu_quota {
    char *folder; /* of the group that has it */
    double cpus;
};

/* Finds the tightest among the groups that can be seen from here. False if there is none. */
bool cpu_quota_find(struct cpu_quota *quota, pid_t pid);
void cpu_quota_deinit(struct cpu_quota *quota);

/* How long it has held its group back so far, added up over the CPUs. */
uint64_t cpu_quota_throttled_ns(const struct cpu_quota *quota);
