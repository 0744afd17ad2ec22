/* A file's symbols and DWARF, wherever they are kept: in it, in a separate debug file found by
 * build ID or .gnu_debuglink, in .gnu_debugdata, or on a debuginfod server. */
#pragma once

#include <elfutils/libdwfl.h>

#include "symbols/symtab.h"

struct debug_file {
    Dwfl *session;
    Dwfl_Callbacks callbacks;
    char *search_path;
    const char *path, *root;
    Elf *elf;
    Dwarf *dwarf;        /* NULL if there is none */
    uint64_t dwarf_bias; /* an address as linked, minus the same address in the DWARF */
    char *stale_path;    /* a debug file that was refused because it is from another build */
};

/* Adds the file's symbols to `symbols`. `root` is where the target's "/" can be seen, or "".
 * `debug` must not move, and `file`, `path` and `root` must outlive it. */
void debug_file_init(struct debug_file *debug, const struct elf_file *file, const char *path,
                     const char *root, struct symtab *symbols);
void debug_file_deinit(struct debug_file *debug);
