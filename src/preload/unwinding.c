/* Stands in for what leaves frames without returning: longjmp, and C++ exceptions. */
#include <link.h>

#include "preload/preload.h"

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

struct runtime_function {
    const char *name;
    _Atomic(void *) global; /* once a C++ runtime is in the global scope */
};

static void *find_among_needs(const char *module, const char *name)
{
    void *handle = dlopen(module, RTLD_LAZY | RTLD_NOLOAD);
    void *function = handle ? dlsym(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    return function;
}

/* A C program may load C++ plugins, each with a runtime that only it can see. */
static void *runtime_function_for(struct runtime_function *function, void *caller)
{
    if (LIKELY(function->global))
        return function->global;
    QUIETLY();
    void *global = dlsym(RTLD_NEXT, function->name);
    function->global = global;
    if (global)
        return global;
    struct dl_find_object module;
    void *found = _dl_find_object(caller, &module) == 0 && *module.dlfo_link_map->l_name &&
                          module.dlfo_map_start != runtime.unseen_module
                      ? find_among_needs(module.dlfo_link_map->l_name, function->name)
                      : NULL;
    return found ? found : find_among_needs("libstdc++.so.6", function->name);
}

struct type_info {
    const void *methods;
    const char *name;
};

STAND_IN(void, __cxa_throw, void *exception, struct type_info *type, void (*destroy)(void *))
{
    static struct runtime_function real = {"__cxa_throw"};
    if (wants(FEATURE_EXCEPTIONS))
        emit((struct ring_message){{SPROF_PHASE_INSTANT, SPROF_CAT_EXCEPTION, RING_NAME_IS_TYPE},
                                   .name = type->name + (*type->name == '*')},
             WHILE_RECORDING, CALLER);
    ((__typeof__(&stand_in___cxa_throw))runtime_function_for(&real, CALLER))(exception, type,
                                                                             destroy);
}

STAND_IN(void *, __cxa_begin_catch, void *exception)
{
    static struct runtime_function real = {"__cxa_begin_catch"};
    if (features & FEATURE_CALLS)
        hooks_unwind_to((uintptr_t)__builtin_dwarf_cfa());
    return ((__typeof__(&stand_in___cxa_begin_catch))runtime_function_for(&real, CALLER))(
        exception);
}
