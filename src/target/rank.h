/* A process's rank in a parallel job, which launchers put in its environment. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* The rank plus one; or 0 if it has none, or has ended. */
uint64_t rank_read(pid_t pid);
