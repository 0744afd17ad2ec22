/* A program in a container knows its threads by the ids of its own PID namespace. */
#pragma once

#include "target/tasks.h"

/* What the thread calls itself; 0 if that cannot be read. */
pid_t thread_inner_id(struct thread *thread);

/* The live, followed thread that `viewer` knows by that id; or NULL. */
struct thread *thread_by_inner_id(const struct tasks *tasks, struct thread *viewer, pid_t id);
