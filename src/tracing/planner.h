/* Makes trace plans on a thread of its own, one at a time, since each reads debug information. One
 * thread makes all the calls here. */
#pragma once

#include "tracing/plan.h"

/* The choice's filter and what `search` points to are borrowed. That has no path and no process. */
struct planner *planner_create(struct trace_choice choice, struct debug_search search);

/* Waits for the plan that is being made. NULL is allowed. */
void planner_destroy(struct planner *planner);

bool planner_is_busy(const struct planner *planner);

/* Call only while it is not busy, and its last plan has been taken. It takes `fd`, which is the
 * module's file; `pid` runs that. */
void planner_start(struct planner *planner, struct module *module, int fd, pid_t pid);

/* The finished plan, which the caller then owns; or NULL. */
struct trace_plan *planner_take(struct planner *planner);

/* The module whose plan has been started and not taken, or NULL. */
struct module *planner_module(const struct planner *planner);

const struct trace_choice *planner_choice(const struct planner *planner);
