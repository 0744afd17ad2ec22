/* What the files of the resolver share. */
#pragma once

#include "elf/plt.h"
#include "symbols/naming.h"
#include "symbols/resolver.h"

struct resolver {
    struct catalog *catalog;
    uint32_t module;
    const struct elf_file *file;
    const char *path;
    time_t built; /* when the module was; or the end of time, if that is not known */
    struct debug_file debug;
    struct symtab symbols, variables;
    bool has_read_variables;
    char *note;
    bool has_noted_unit; /* one unit's fault stands for those of the others */
    struct naming naming;
    struct scope_index scopes;
    struct fde_index fdes;
    struct plt_table plt;
    struct map gates;
    /* Ids, by the address of the DIE, symbol or libdw string that they were made from. */
    struct map function_ids, file_ids;
};
