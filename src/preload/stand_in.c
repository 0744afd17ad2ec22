#include "preload/stand_in.h"

#include <dlfcn.h>

#include "preload/aside.h"
#include "runtime/emit.h"
#include "runtime/thread_writer.h"
#include "runtime/uplink.h"

unsigned features;
pid_t own_pid;

extern HIDDEN struct real_function __start_real_functions[];
extern HIDDEN struct real_function __stop_real_functions[];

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

void real_find_all(void)
{
    for (struct real_function *real = __start_real_functions; real < __stop_real_functions; real++)
        real_find(real);
    dlerror(); /* a C program has no C++ runtime, and must not be told so */
}

struct sending {
    void (*send)(void *);
    void *argument;
};

/* libc frees memory in a thread after its last destructor. */
static void send_and_tidy(void *argument)
{
    const struct sending *sending = argument;
    sending->send(sending->argument);
    thread_writers_retire_if_ending();
}

void send_aside(void (*send)(void *), void *argument)
{
    /* A ring that a vfork's child asked for would be closed with that child, under its parent. */
    bool would_borrow = !this_thread.writers[0] && !uplink_is_cut() && !memory_is_own();
    if (would_borrow || !aside_call(send_and_tidy, &(struct sending){send, argument}))
        sink_count_loss(SINK_PROFILER);
}

void emit_span(enum sprof_category category, const char *name, const char *detail, uint64_t size,
               uint64_t start_ns, uint64_t duration_ns, const void *caller)
{
    emit((struct ring_message){.event = {.kind = SPROF_PHASE_COMPLETE,
                                         .category = (uint8_t)category,
                                         .time_ns = start_ns,
                                         .duration_ns = duration_ns,
                                         .size = size},
                               .name = name,
                               .detail = detail},
         WHILE_RECORDING, caller);
}
