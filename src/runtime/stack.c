#include "runtime/stack.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <unwind.h>

#include "base/text.h"
#include "runtime/loader.h"
#include "runtime/settings.h"

struct stack_walk {
    struct stack_sample *stack;
    const void *caller; /* NULL once it has been passed */
    char glob[MAX_GLOB];
    struct loaded_module module; /* of the frame before */
    bool module_is_kept;
};

/* Counts a change if it is not the module that was last seen at its address. */
static void note_module(struct stack_sample *stack, const struct loaded_module *module)
{
    uint64_t identity = (uintptr_t)module->end;
    for (const char *at = module->path; *at; at++)
        identity = identity * 33 + (unsigned char)*at;
    struct seen_module *seen = stack->modules;
    while (seen < stack->modules + MAX_SEEN_MODULES - 1 && seen->start &&
           seen->start != module->start)
        seen++;
    if (seen->start != module->start || seen->identity != identity)
        stack->module_changes++;
    *seen = (struct seen_module){.start = module->start, .identity = identity};
}

static void enter_module(struct stack_walk *walk, char *address)
{
    struct loaded_module *module = &walk->module;
    if (!loader_find_module(address, module)) {
        module->start = module->end = NULL;
        walk->module_is_kept = !*walk->glob;
        return;
    }
    note_module(walk->stack, module);
    const char *path = *module->path ? module->path : program_invocation_name;
    walk->module_is_kept = module->start != settings.unseen_module &&
                           (!*walk->glob || fnmatch(walk->glob, path, 0) == 0 ||
                            fnmatch(walk->glob, path_name(path), 0) == 0);
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *argument)
{
    struct stack_walk *walk = argument;
    struct stack_sample *stack = walk->stack;
    int is_interrupted;
    char *address = (char *)_Unwind_GetIPInfo(context, &is_interrupted);
    stack->cut = address != NULL; /* the root's caller is at 0 */
    if (address == walk->caller)
        walk->caller = NULL;
    if (walk->caller || !address)
        return _URC_NO_REASON;
    if (stack->count == MAX_FRAMES)
        return _URC_END_OF_STACK;
    if (address <= walk->module.start || address > walk->module.end)
        enter_module(walk, address - 1);
    if (walk->module_is_kept)
        stack->frames[stack->count++] = address + is_interrupted;
    return _URC_NO_REASON;
}

void stack_capture(struct stack_sample *stack, const void *caller)
{
    KEEP_ERRNO();
    struct stack_walk walk = {.stack = stack, .caller = caller};
    for (size_t i = 0; i < MAX_GLOB; i++) {
        walk.glob[i] = RELAXED(settings.stack_glob[i]);
        if (!walk.glob[i])
            break;
    }
    stack->count = 0;
    _Unwind_Backtrace(take_frame, &walk);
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
