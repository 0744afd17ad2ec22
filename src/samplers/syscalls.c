#include "samplers/syscalls.h"

#include <sys/syscall.h>

#include "arch/syscall_names.h"
#include "samplers/descriptors.h"

/* By name, since not every CPU or kernel has them all. */
static const char *const idle_calls[] = {
    "poll",         "ppoll",  "select",  "pselect6", "epoll_wait",    "epoll_pwait",
    "epoll_pwait2", "accept", "accept4", "pause",    "rt_sigsuspend", "rt_sigtimedwait",
};

static const char *known_name(long number)
{
    return number >= 0 && number < arch_syscall_count ? arch_syscall_names[number] : NULL;
}

struct short_text syscall_name(long number)
{
    struct short_text name = {""};
    const char *known = known_name(number);
    if (known)
        snprintf(name.text, sizeof name.text, "%s", known);
    else if (number >= 0)
        snprintf(name.text, sizeof name.text, "syscall %ld", number);
    return name;
}

bool syscall_is_idle(pid_t tid, const struct blocked_call *call)
{
    if (call->syscall == SYS_read || call->syscall == SYS_readv)
        return descriptor_kind(tid, call->arguments[0]) == DESCRIPTOR_TERMINAL;
    const char *name = known_name(call->syscall);
    for (size_t i = 0; name && i < COUNT_OF(idle_calls); i++)
        if (text_equal(name, idle_calls[i]))
            return true;
    return false;
}

bool syscall_waits_for_events(long number)
{
    const char *name = known_name(number);
    return name && (text_starts_with(name, "epoll_") || text_equal(name, "io_uring_enter"));
}
