/* The places where a thread makes calls that a stop would harm. While a call lasts, its return
 * addresses stay in their slots on the stack; so reading those can show, with no stop, that the
 * thread is not in it. They outlast the call until the thread makes another. */
#pragma once

#include "target/tasks.h"

/* In rising order of harm. */
enum site_kind {
    SITE_TIMED,      /* a stop has started the call again, and its timeout with it */
    SITE_REPEATABLE, /* a stop has ended the call early, and it was made again */
    SITE_LONG,       /* the thread has waited in a transfer that a stop would end early */
    SITE_CUT,        /* a stop has done so */
};

struct return_slot {
    uint64_t address, value;
};

struct site {
    enum site_kind kind;
    long syscall;
    struct regs regs;
    VEC(struct return_slot) slots; /* innermost first */
    uint64_t seen_ns;              /* when the thread last may have been in it */
};

/* A zeroed one is empty. Adding or removing moves the sites in it. */
struct sites {
    VEC(struct site) all;
};

void sites_deinit(struct sites *sites);

/* Adds `site`, and gives it the slots that a walk of `stack` finds. It may push out the one that
 * was seen longest ago, but never one that was cut. A long one that gets no slot is left out. */
void sites_add(struct sites *sites, struct site site, const struct stack_copy *stack,
               const struct thread *thread);

void sites_remove(struct sites *sites, struct site *site);

size_t sites_count(const struct sites *sites, enum site_kind kind);

/* The site at which these were taken, or NULL. */
struct site *sites_find(const struct sites *sites, const struct regs *regs,
                        const struct stack_copy *stack);

/* The site that the thread may be in now, or NULL. Of several, the one with the most harm. */
struct site *sites_find_live(const struct sites *sites, pid_t tid);

bool site_is_in_copy(const struct site *site, const struct stack_copy *stack);
