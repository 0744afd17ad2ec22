/* The call stack of an event. */
#include <dlfcn.h>
#include <execinfo.h>
#include <fnmatch.h>
#include <link.h>

#include "base/text.h"
#include "runtime/runtime.h"

struct sieve {
    struct stack_sample *stack;
    char glob[MAX_GLOB];
    bool kept[MAX_FRAMES];
};

static bool module_holds(const struct dl_phdr_info *module, const void *address)
{
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

static int sift_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct sieve *sieve = context;
    sieve->stack->module_changes = module->dlpi_adds + module->dlpi_subs;
    if (!*sieve->glob)
        return 1;
    const char *path = *module->dlpi_name ? module->dlpi_name : program_invocation_name;
    if (fnmatch(sieve->glob, path, 0) == 0 || fnmatch(sieve->glob, path_name(path), 0) == 0)
        for (size_t i = 0; i < sieve->stack->count; i++)
            sieve->kept[i] |= module_holds(module, sieve->stack->frames[i]);
    return 0;
}

void stack_capture(struct stack_sample *stack, const void *caller)
{
    KEEP_ERRNO();
    size_t count = stack->count = (size_t)backtrace(stack->frames, MAX_FRAMES);
    stack->cut = count == MAX_FRAMES;
    struct sieve sieve = {.stack = stack};
    for (size_t i = 0; (sieve.glob[i] = RELAXED(runtime.stack_glob[i])); i++)
        continue;
    dl_iterate_phdr(sift_module, &sieve);
    size_t first = 0;
    while (first < count && stack->frames[first] != caller)
        first++;
    stack->count = 0;
    for (size_t i = first; i < count; i++)
        if (!*sieve.glob || sieve.kept[i])
            stack->frames[stack->count++] = stack->frames[i];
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
    return size;
}
