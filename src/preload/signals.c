/* Signals that reach a handler. The program is only ever shown its own handlers. */
#include "preload/preload.h"

/* The kernel passes all three arguments to either kind of handler. */
static _Atomic(void *) handlers[NSIG];

static void deliver(int number, siginfo_t *details, void *context)
{
    /* No stack is taken: the thread may be anywhere, and this one may be small. */
    if (wants(FEATURE_SIGNALS))
        emit_signal(number, NULL);
    ((void (*)(int, siginfo_t *, void *))handlers[number])(number, details, context);
}

/* Gives what to install for `*handler`, and sets that to the program's earlier one. */
static void *wrap(int number, void **handler)
{
    void *wanted = *handler;
    bool is_function = wanted != SIG_DFL && wanted != SIG_IGN && wanted != SIG_ERR &&
                       wanted != SIG_HOLD && wanted != deliver;
    if (number <= 0 || number >= NSIG)
        return wanted;
    bool is_wrapped = is_function && features & FEATURE_SIGNALS;
    *handler = is_wrapped ? atomic_exchange(&handlers[number], wanted) : handlers[number];
    return is_wrapped ? (void *)deliver : wanted;
}

STAND_IN(int, sigaction, int number, const struct sigaction *action, struct sigaction *old)
{
    if (!(features & FEATURE_SIGNALS))
        return REAL(sigaction)(number, action, old);
    struct sigaction wrapped = action ? *action : (struct sigaction){0};
    void *earlier = wrapped.sa_handler;
    wrapped.sa_handler = wrap(number, &earlier);
    int result = REAL(sigaction)(number, action ? &wrapped : NULL, old);
    if (result == 0 && old && old->sa_sigaction == deliver)
        old->sa_handler = earlier;
    return result;
}

#define SETS_HANDLER(name)                                                                         \
    STAND_IN(void *, name, int number, void *handler)                                              \
    {                                                                                              \
        void *wrapped = wrap(number, &handler);                                                    \
        void *old = REAL(name)(number, wrapped);                                                   \
        return old == deliver ? handler : old;                                                     \
    }

SETS_HANDLER(signal)
SETS_HANDLER(bsd_signal)
SETS_HANDLER(sysv_signal)
SETS_HANDLER(__sysv_signal)
SETS_HANDLER(sigset)
