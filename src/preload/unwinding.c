/* Stands in for what leaves frames without returning: longjmp, and C++ exceptions. */
#include "preload/hooks.h"
#include "preload/lookup.h"
#include "preload/stand_in.h"
#include "runtime/emit.h"

#define JUMP(name)                                                                                 \
    STAND_IN(void, name, struct __jmp_buf_tag *target, int value)                                  \
    {                                                                                              \
        if (features & FEATURE_CALLS)                                                              \
            hooks_unwind_to(arch_jump_target_sp(target));                                          \
        REAL(name)(target, value);                                                                 \
    }

JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)

/* A C program may load C++ plugins, each with a runtime that only it can see. */
#define REAL_FOR_CALLER(name)                                                                      \
    ({                                                                                             \
        static INITIAL_TLS struct local_lookup last_;                                              \
        __auto_type global_ = REAL_IF_FOUND(name);                                                 \
        global_ ? global_ : (__typeof__(global_))lookup_for_caller(&last_, #name, CALLER);         \
    })

struct type_info {
    const void *methods;
    const char *name;
};

struct thrown {
    const struct type_info *type;
    const void *caller;
};

static void send_throw(void *argument)
{
    const struct thrown *thrown = argument;
    /* gcc puts a star before the name of a type that is local to one file. */
    emit((struct ring_message){.event = {.kind = SPROF_PHASE_INSTANT,
                                         .category = SPROF_CAT_EXCEPTION,
                                         .flags = RING_NAME_IS_TYPE},
                               .name = thrown->type->name + (*thrown->type->name == '*')},
         WHILE_RECORDING, thrown->caller);
}

static __attribute__((noinline)) void note_throw(const struct type_info *type, const void *caller)
{
    send_aside(send_throw, &(struct thrown){type, caller});
}

STAND_IN(void, __cxa_throw, void *exception, struct type_info *type, void (*destroy)(void *))
{
    if (wants(FEATURE_EXCEPTIONS))
        note_throw(type, CALLER);
    REAL_FOR_CALLER(__cxa_throw)(exception, type, destroy);
}

STAND_IN(void *, __cxa_begin_catch, void *exception)
{
    if (features & FEATURE_CALLS)
        hooks_unwind_to(FRAME);
    return REAL_FOR_CALLER(__cxa_begin_catch)(exception);
}
