/* Requests to sprof. They keep errno, are no cancellation points, and give an enum sprof_status. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "runtime/macros.h"
#include "wire/request.h"

#define ASK_TIMEOUT_NS SECOND

/* The sprof that is tried first: the last that answered, or 0. */
extern HIDDEN _Atomic pid_t profiler_pid;

/* `fd`, unless NULL, gets the descriptor that came with the answer. */
int client_request(struct request request, uint64_t timeout_ns, int *fd);
int client_ask(enum request_kind kind, uint64_t timeout_ns, int *fd);
