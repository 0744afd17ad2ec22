/* Runs before any other library's constructor, and so while the process has one thread. */
#include <inttypes.h>

#include "base/text.h"
#include "preload/preload.h"

unsigned features;

extern struct real_function __start_real_functions[] __attribute__((visibility("hidden")));
extern struct real_function __stop_real_functions[] __attribute__((visibility("hidden")));
extern const char __ehdr_start[] __attribute__((visibility("hidden")));

void *real_find(struct real_function *function)
{
    return function->address = function->version
                                   ? dlvsym(RTLD_NEXT, function->name, function->version)
                                   : dlsym(RTLD_NEXT, function->name);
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

/* libc has yet to set `environ`. */
static char *find_settings(char **environment)
{
    for (; *environment; environment++)
        if (text_starts_with(*environment, PRELOAD_VARIABLE "="))
            return *environment + strlen(PRELOAD_VARIABLE "=");
    return NULL;
}

__attribute__((constructor(102))) static void start(int count, char **arguments, char **environment)
{
    (void)count, (void)arguments;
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
