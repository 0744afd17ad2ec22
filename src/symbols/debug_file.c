#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>

#include "base/text.h"

static int give_elf(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                    char **file_name, Elf **elf)
{
    (void)module;
    (void)name;
    (void)base;
    const struct debug_file *debug = *user_data;
    *file_name = estrdup(debug->path);
    *elf = elf_begin(-1, ELF_C_READ_MMAP_PRIVATE, debug->elf); /* one more reference */
    return -1;
}

/* libdw passes over a debug file that does not match, and does not say so. */
static char *find_stale_file(const struct debug_file *debug)
{
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(debug->elf, &checksum);
    if (!link)
        return NULL;
    AUTO_FREE char *folder = path_folder(debug->path);
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {"/usr/lib/debug", ""}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        AUTO_FREE char *path = easprintf("%s%s%s/%s", places[i][0], folder, places[i][1], link);
        if (!text_equal(path, debug->path) && access(path, R_OK) == 0)
            return TAKE(path);
    }
    return NULL;
}

static void read_symbols(Dwfl_Module *module, uint64_t bias, struct symtab *symbols)
{
    int count = dwfl_module_getsymtab(module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (name)
            symtab_add(symbols, &symbol, address - bias, name);
    }
}

void debug_file_init(struct debug_file *debug, const struct elf_file *file, const char *path,
                     const char *root, struct symtab *symbols)
{
    *debug = (struct debug_file){
        .callbacks = {.find_elf = give_elf,
                      .find_debuginfo = dwfl_standard_find_debuginfo,
                      .debuginfo_path = &debug->search_path},
        .search_path = easprintf(":.debug:/usr/lib/debug:%s/usr/lib/debug", root),
        .path = path,
        .elf = file->elf,
    };
    debug->session = dwfl_begin(&debug->callbacks);
    if (!debug->session || !file->segments.count)
        return;
    Dwfl_Module *module = dwfl_report_module(debug->session, path, file->segments.items[0].start,
                                             vec_last(&file->segments)->end);
    void **user_data;
    if (!dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL))
        return;
    *user_data = debug;
    dwfl_report_end(debug->session, NULL, NULL);
    Dwarf_Addr elf_bias;
    Dwarf_Addr dwarf_bias = 0;
    if (!dwfl_module_getelf(module, &elf_bias))
        return;
    debug->dwarf = dwfl_module_getdwarf(module, &dwarf_bias);
    debug->dwarf_bias = dwarf_bias - elf_bias;
    read_symbols(module, elf_bias, symbols);
    if (!debug->dwarf)
        debug->stale_path = find_stale_file(debug);
}

void debug_file_deinit(struct debug_file *debug)
{
    dwfl_end(debug->session);
    free(debug->search_path);
    free(debug->stale_path);
}
