/* Signals that reach a handler. The program is only ever shown its own handlers. */
#include <signal.h>

#include "preload/stand_in.h"
#include "runtime/events.h"

/* The kernel passes all three arguments to either kind of handler. */
static _Atomic(void *) handlers[NSIG];

static void deliver(int number, siginfo_t *details, void *context)
{
    /* No stack is taken: the thread may be anywhere, and this one may be small. */
    if (wants(FEATURE_SIGNALS))
        emit_signal(number, NULL);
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
    if (!is_function || !(features & FEATURE_SIGNALS))
        return (struct handler_swap){.to_install = wanted, .earlier = handlers[number]};
    return (struct handler_swap){.to_install = deliver,
                                 .earlier = atomic_exchange(&handlers[number], wanted)};
}

STAND_IN(int, sigaction, int number, const struct sigaction *action, struct sigaction *old)
{
    if (!(features & FEATURE_SIGNALS))
        return REAL(sigaction)(number, action, old);
    struct sigaction wrapped = action ? *action : (struct sigaction){0};
    struct handler_swap swap = swap_handler(number, wrapped.sa_handler);
    wrapped.sa_handler = swap.to_install;
    int result = REAL(sigaction)(number, action ? &wrapped : NULL, old);
    if (result == 0 && old && old->sa_sigaction == deliver)
        old->sa_handler = swap.earlier;
    return result;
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
