#include "preload/callers.h"

#include "runtime/macros.h"

enum {
    MAX_MODULES = 8192
};

static struct caller_module {
    _Atomic uint64_t start, size;
    const struct fde_table *fdes;
} modules[MAX_MODULES];
static _Atomic size_t module_count;

struct caller_module *callers_add(uint64_t start, uint64_t size, const struct fde_table *fdes)
{
    struct caller_module *module = modules;
    while (module < modules + module_count && module->size)
        module++;
    if (module == modules + MAX_MODULES)
        return NULL;
    module->start = start;
    module->fdes = fdes;
    module->size = size;
    if (module == modules + module_count)
        module_count++;
    return module;
}

void callers_remove(struct caller_module *module)
{
    if (module)
        module->size = 0;
}

static const struct caller_module *module_at(uint64_t address)
{
    const struct caller_module *end = modules + module_count;
    for (const struct caller_module *module = modules; module < end; module++) {
        uint64_t size = module->size;
        if (address - module->start < size)
            return module;
    }
    return NULL;
}

/* Information in a form that is not understood is taken to cover the address. */
static bool has_unwind_information(const struct caller_module *module, uint64_t address)
{
    if (!module || !module->fdes)
        return false;
    const struct fde *fde;
    return fde_table_find(module->fdes, (const char *)address, &fde) != FDE_MISSING;
}

bool caller_is_foreign(uint64_t return_address, uint64_t callee)
{
    const struct caller_module *module = module_at(return_address - 1);
    if (!module)
        return true;
    /* The return address of a coroutine's first function follows no call. */
    if (has_unwind_information(module, return_address - 1) ||
        has_unwind_information(module, return_address))
        return false;
    /* If neither has any, the program was just built without. */
    return has_unwind_information(module_at(callee), callee);
}
