/* The system calls that a pending signal, and so a stop, can end with part of their work done. */
#pragma once

#include "unwind/unwind.h"

struct system_call {
    pid_t tid;
    long number;
    const uint64_t *arguments;
    const struct stack_copy *stack; /* spares reads of the thread's memory */
};

enum shortfall {
    SHORTFALL_NONE,       /* or none that a stop explains */
    SHORTFALL_REPEATABLE, /* the call has had no effect, and may be made again */
    SHORTFALL_FINAL,      /* it may also be that the peer has closed, or a timeout has passed */
};

/* For a thread that is still stopped at the end of the call. Most whole results cost no system
 * call. */
enum shortfall transfer_shortfall(const struct system_call *call, long result);

/* Whether a call in which a thread is blocked is likely to be woken, and to wait for more. */
bool transfer_is_long(const struct system_call *call);

/* For a call with a final shortfall, while its thread is still stopped. Keeps that from spoiling
 * the next call too. */
void transfer_clean_up(pid_t pid, long number, const uint64_t *arguments);
