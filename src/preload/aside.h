/* The hooks may be called on a stack with little room, such as a coroutine's or a signal handler's.
 * So all that takes room, or a system call, is done aside: on a stack of the library's own. */
#pragma once

#include <stdbool.h>

/* Calls `function` with signals blocked, and keeps errno. False if it was not called: the link is
 * cut, or there is no memory for a stack. */
bool aside_call(void (*function)(void *), void *argument);

/* The same, and it keeps the vector registers too. */
bool aside_call_saving(void (*function)(void *), void *argument);

/* Whether any thread is at work aside. */
bool aside_is_busy(void);

void aside_forget_after_fork(void);
