/* Signals that reach a handler. The program is only ever shown its own handlers. */
#include <signal.h>

#include "preload/stand_in.h"
#include "runtime/events.h"
#include "runtime/uplink.h"

/* The kernel passes all three arguments to either kind of handler. */
static _Atomic(void *) handlers[NSIG];

/* No stack is taken: the thread may be anywhere. */
static void send_signal(void *number)
{
    emit_signal((int)(intptr_t)number, NULL);
}

static void deliver(int number, siginfo_t *details, void *context)
{
    if (wants(FEATURE_SIGNALS))
        send_aside(send_signal, (void *)(intptr_t)number);
    ((void (*)(int, siginfo_t *, void *))handlers[number])(number, details, context);
}

struct handler_swap {
    void *to_install; /* in the kernel */
    void *earlier;    /* the program's own, where the kernel has `deliver` */
};

static struct handler_swap swap_handler(int number, void *wanted)
{
    if (number <= 0 || number >= NSIG)
        return (struct handler_swap){.to_install = wanted};
    bool is_function = wanted != SIG_DFL && wanted != SIG_IGN && wanted != SIG_ERR &&
                       wanted != SIG_HOLD && wanted != deliver;
    /* The child of a vfork has handlers of its own, but its parent's table. */
    if (!is_function || !(features & FEATURE_SIGNALS) || uplink_is_cut() || !memory_is_own())
        return (struct handler_swap){.to_install = wanted, .earlier = handlers[number]};
    return (struct handler_swap){.to_install = deliver,
                                 .earlier = atomic_exchange(&handlers[number], wanted)};
}

/* A sanitizer's sigaction may call libc's under its other name, so each name has its own. */
static int change_action(int (*real)(int, const struct sigaction *, struct sigaction *), int number,
                         const struct sigaction *action, struct sigaction *old)
{
    if (!(features & FEATURE_SIGNALS))
        return real(number, action, old);
    struct sigaction wrapped = action ? *action : (struct sigaction){0};
    struct handler_swap swap = swap_handler(number, wrapped.sa_handler);
    wrapped.sa_handler = swap.to_install;
    int result = real(number, action ? &wrapped : NULL, old);
    if (result == 0 && old && old->sa_sigaction == deliver)
        old->sa_handler = swap.earlier;
    return result;
}

STAND_IN(int, sigaction, int number, const struct sigaction *action, struct sigaction *old)
{
    return change_action(REAL(sigaction), number, action, old);
}

STAND_IN(int, __sigaction, int number, const struct sigaction *action, struct sigaction *old)
{
    return change_action(REAL(__sigaction), number, action, old);
}

#define SETS_HANDLER(name)                                                                         \
    STAND_IN(void *, name, int number, void *handler)                                              \
    {                                                                                              \
        struct handler_swap swap = swap_handler(number, handler);                                  \
        void *old = REAL(name)(number, swap.to_install);                                           \
        return old == deliver ? swap.earlier : old;                                                \
    }

SETS_HANDLER(signal)
SETS_HANDLER(bsd_signal)
SETS_HANDLER(sysv_signal)
SETS_HANDLER(__sysv_signal)
SETS_HANDLER(sigset)
SETS_HANDLER(ssignal)
