/* Finds unwind information for the private copy of libgcc's unwinder in a shared library; the
 * linker sends its calls here. A libgcc that was built before gcc 12 or glibc 2.35 would take the
 * loader's lock, whatever glibc it runs on. */
#include "runtime/fde_table.h"
#include "runtime/loader.h"
#include "runtime/settings.h"

/* libgcc's struct dwarf_eh_bases */
struct bases {
    const void *text, *data, *function;
};

const void *__real__Unwind_Find_FDE(const char *address, struct bases *bases);
const void *__wrap__Unwind_Find_FDE(const char *address, struct bases *bases);

const void *__wrap__Unwind_Find_FDE(const char *address, struct bases *bases)
{
    struct loaded_module module;
    if (!loader_find_module(address, &module) || !module.eh_frame_hdr)
        return NULL;
    bool is_false_root = address >= settings.false_root && address < settings.root_twin;
    ptrdiff_t shift = is_false_root ? settings.root_twin - settings.false_root : 0;
    const struct fde *fde = NULL;
    enum fde_finding finding =
        fde_table_find((const void *)module.eh_frame_hdr, address + shift, &fde);
    if (finding == FDE_NOT_UNDERSTOOD)
        return __real__Unwind_Find_FDE(address, bases);
    if (finding == FDE_MISSING)
        return NULL;
    *bases = (struct bases){.function = fde_function(fde) - shift};
    return fde;
}
