/* Runs before any other library's constructor, and so while the process has one thread. */
#include <gnu/libc-version.h>

#include "base/text.h"
#include "preload/heap.h"
#include "preload/io.h"
#include "preload/modules.h"
#include "preload/stand_in.h"
#include "preload/tracers.h"
#include "runtime/client.h"
#include "runtime/quiet.h"
#include "runtime/settings.h"

extern HIDDEN const char __ehdr_start[];

static char *find_settings(char **environment)
{
    for (; *environment; environment++)
        if (text_starts_with(*environment, PRELOAD_VARIABLE "="))
            return *environment + strlen(PRELOAD_VARIABLE "=");
    return NULL;
}

static void start_once(char **environment)
{
    static bool has_started;
    if (has_started)
        return;
    has_started = true;
    KEEP_ERRNO();
    real_find_all();
    settings.unseen_module = __ehdr_start;
    char *numbers = find_settings(environment);
    if (!numbers)
        return;
    profiler_pid = (pid_t)strtol(numbers, &numbers, 10);
    unsigned wanted = (unsigned)strtoul(numbers, &numbers, 10);
    settings.min_object_size = strtoull(numbers, &numbers, 10);
    settings.min_wait_ns = strtoull(numbers, &numbers, 10);
    settings.with_stacks = wanted & FEATURE_STACKS;
    if (!gate_poll())
        return;
    QUIETLY();
    if (wanted & FEATURE_HEAP)
        heap_start();
    if (wanted & FEATURE_IO)
        io_start();
    if (wanted & FEATURE_CALLS) {
        tracers_start();
        modules_start();
    }
    features = wanted;
}

/* libc sets `environ` as it initializes itself. */
static void start_if_libc_is_ready(void)
{
    if (environ)
        start_once(environ);
}

/* The loader puts one library's constructors first, even before libc's. Before glibc 2.34 that is
 * no place to start: libpthread may take it, and libc's clock may not work until libc is
 * initialized. */
__attribute__((constructor(102))) static void start(int count, char **arguments, char **environment)
{
    (void)count, (void)arguments;
    if (strverscmp(gnu_get_libc_version(), "2.34") >= 0)
        start_once(environment);
    else
        start_if_libc_is_ready();
}

/* There, the start is this hook of gprof's, which each library calls ahead of its constructors. */
STAND_IN(void, __gmon_start__, void)
{
    start_if_libc_is_ready();
    __auto_type real = REAL_IF_FOUND(__gmon_start__);
    if (real)
        real();
}

/* A program that was built for gprof has that hook itself, and calls this from it. */
STAND_IN(void, __monstartup, unsigned long low, unsigned long high)
{
    start_if_libc_is_ready();
    REAL(__monstartup)(low, high);
}
