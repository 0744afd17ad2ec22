/* Runs before any other library's constructor, and so while the process has one thread. */
#include <gnu/libc-version.h>
#include <inttypes.h>

#include "base/text.h"
#include "preload/preload.h"

unsigned features;

extern struct real_function __start_real_functions[] __attribute__((visibility("hidden")));
extern struct real_function __stop_real_functions[] __attribute__((visibility("hidden")));
extern const char __ehdr_start[] __attribute__((visibility("hidden")));

/* dlsym is declared as a leaf, though it may call back into this library. */
static INITIAL_TLS volatile unsigned open_lookups;

void *real_find(struct real_function *function)
{
    open_lookups++;
    function->address = function->version ? dlvsym(RTLD_NEXT, function->name, function->version)
                                          : dlsym(RTLD_NEXT, function->name);
    open_lookups--;
    return function->address;
}

void *real_find_unless_nested(struct real_function *function)
{
    return open_lookups ? NULL : real_find(function);
}

void emit_span(enum sprof_category category, const char *name, const char *detail, uint64_t size,
               uint64_t start_ns, uint64_t duration_ns, const void *caller)
{
    emit((struct ring_message){{SPROF_PHASE_COMPLETE, (uint8_t)category, .time_ns = start_ns,
                                .duration_ns = duration_ns, .size = size},
                               .name = name,
                               .detail = detail},
         WHILE_RECORDING, caller);
}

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
    for (struct real_function *real = __start_real_functions; real < __stop_real_functions; real++)
        real_find(real);
    dlerror(); /* a C program has no C++ runtime, and must not be told so */
    runtime.unseen_module = __ehdr_start;
    char *settings = find_settings(environment);
    if (!settings)
        return;
    runtime.profiler_pid = (pid_t)strtol(settings, &settings, 10);
    unsigned wanted = (unsigned)strtoul(settings, &settings, 10);
    runtime.min_object_size = strtoull(settings, &settings, 10);
    runtime.min_wait_ns = strtoull(settings, &settings, 10);
    runtime.with_stacks = wanted & FEATURE_STACKS;
    if (!gate_is_live())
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
