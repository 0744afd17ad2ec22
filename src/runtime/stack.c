/* The call stack of an event. */
#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <unwind.h>

#include "base/text.h"
#include "runtime/loader.h"
#include "runtime/runtime.h"

/* Nothing here waits for a lock of the loader's that a fork could have left held. */
struct sieve {
    struct stack_sample *stack;
    const void *caller; /* NULL once it has been passed */
    char glob[MAX_GLOB];
    struct loaded_module module; /* of the frame before */
    bool module_is_kept;
};

/* Whether the sieve's module is not the one that was last seen at its address. */
static bool note_module(struct stack_sample *stack, const struct loaded_module *module)
{
    uint64_t identity = (uintptr_t)module->end;
    for (const char *at = module->path; *at; at++)
        identity = identity * 33 + (unsigned char)*at;
    struct seen_module *seen = stack->modules;
    while (seen < stack->modules + MAX_SEEN_MODULES - 1 && seen->start &&
           seen->start != module->start)
        seen++;
    bool is_new = seen->start != module->start || seen->identity != identity;
    *seen = (struct seen_module){module->start, identity};
    return is_new;
}

static void enter_module(struct sieve *sieve, char *address)
{
    struct loaded_module *module = &sieve->module;
    if (!loader_find_module(address, module)) {
        module->start = module->end = NULL;
        sieve->module_is_kept = !*sieve->glob;
        return;
    }
    sieve->stack->module_changes += note_module(sieve->stack, module);
    const char *path = module->path;
    path = *path ? path : program_invocation_name;
    sieve->module_is_kept = module->start != runtime.unseen_module &&
                            (!*sieve->glob || fnmatch(sieve->glob, path, 0) == 0 ||
                             fnmatch(sieve->glob, path_name(path), 0) == 0);
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *argument)
{
    struct sieve *sieve = argument;
    struct stack_sample *stack = sieve->stack;
    int is_interrupted;
    char *address = (char *)_Unwind_GetIPInfo(context, &is_interrupted);
    stack->cut = address; /* the root's caller is at 0 */
    if (address == sieve->caller)
        sieve->caller = NULL;
    if (sieve->caller || !address)
        return _URC_NO_REASON;
    if (stack->count == MAX_FRAMES)
        return _URC_END_OF_STACK;
    if (address <= sieve->module.start || address > sieve->module.end)
        enter_module(sieve, address - 1);
    if (sieve->module_is_kept)
        stack->frames[stack->count++] = address + is_interrupted;
    return _URC_NO_REASON;
}

void stack_capture(struct stack_sample *stack, const void *caller)
{
    KEEP_ERRNO();
    struct sieve sieve = {.stack = stack, .caller = caller};
    for (size_t i = 0; (sieve.glob[i] = RELAXED(runtime.stack_glob[i])); i++)
        continue;
    stack->count = 0;
    _Unwind_Backtrace(take_frame, &sieve);
}

size_t stack_describe(const struct stack_sample *stack, char *text, size_t room)
{
    KEEP_ERRNO();
    size_t size = 0;
    for (size_t i = 0; i < stack->count; i++) {
        const char *call = (const char *)stack->frames[i] - 1;
        Dl_info info = {0};
        struct link_map *module = NULL;
        dladdr1(call, &info, (void **)&module, RTLD_DL_LINKMAP);
        int added = snprintf(text + size, room - size, "%s%s%s+0x%zx\n",
                             info.dli_sname ? info.dli_sname : "", info.dli_sname ? " " : "",
                             info.dli_fname ? path_name(info.dli_fname) : "",
                             (uintptr_t)call - (module ? module->l_addr : 0));
        if ((size_t)added >= room - size)
            break;
        size += (size_t)added;
    }
    if (size)
        text[size - 1] = '\0';
    return size;
}
