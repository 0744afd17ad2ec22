/* What the name of a function says about a wait inside it. */
#pragma once

#include "filter/filter.h"

enum wait_role {
    ROLE_NONE,
    ROLE_TAKES_LOCK,
    ROLE_TAKES_WORK,   /* it fetches input or a job */
    ROLE_SLEEPS,       /* on a condition or semaphore, which is for work unless a lock calls it */
    ROLE_LOCK_OR_WORK, /* an interpreter's one way to wait, for a queue as for a lock */
    ROLE_JOINS,        /* it waits for a thread to end */
};

enum wait_role function_wait_role(const struct function *function);

/* Whether it is only a means of waiting, or has no name, so that its caller says more. */
bool function_only_waits(const struct function *function);

/* Whether both belong to one class or namespace. */
bool functions_share_scope(const struct function *a, const struct function *b);
