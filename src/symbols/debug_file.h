/* A file's symbols and DWARF, wherever they are kept: in it, in a separate debug file found by
 * build ID or .gnu_debuglink, in .gnu_debugdata, under --debug-path, or on a debuginfod server. */
#pragma once

#include <elfutils/libdwfl.h>

#include "elf/go_table.h"
#include "symbols/debug_folders.h"
#include "symbols/debuginfod.h"
#include "symbols/side_file.h"

/* Where to look for a module's debug file. */
struct debug_search {
    const char *path;           /* of the module, as its process sees it */
    pid_t pid;                  /* of that process, which may have a root folder of its own; or 0 */
    struct debuginfod *servers; /* or NULL */
    struct debug_folders *folders; /* or NULL */
};

struct debug_file {
    Dwfl *session;
    Dwfl_Module *module; /* NULL if libdw cannot read the file */
    uint64_t module_bias;
    Dwfl_Callbacks callbacks;
    struct debug_search search;
    char *root, *search_path;
    Elf *elf;
    Dwarf *dwarf;             /* NULL if there is none */
    Dwarf *fetched_dwz;       /* the part that it shares with others, if libdw did not find that */
    uint64_t dwarf_bias;      /* an address as linked, minus the same address in the DWARF */
    struct debug_fault fault; /* why it has no DWARF, or lacks the shared part */
    struct go_table go;       /* empty unless it is a Go program with no DWARF */
    struct unpacked_sections unpacked;
    char *separate_path;       /* of the debug file, if one was found */
    struct side_file repacked; /* that file, if libdw may not know its compression */
    struct side_file package;
    VEC(struct side_file) other_packages;
    bool has_sought_package;
    bool has_symtab; /* it has more symbols than those that are exported */
};

/* Adds the file's symbols to `symbols`. It can take long. `debug` must not move, and `file` and the
 * search's path must outlive it. */
void debug_file_init(struct debug_file *debug, const struct elf_file *file,
                     struct debug_search search, struct symtab *symbols);
void debug_file_deinit(struct debug_file *debug);

void debug_file_add_variables(const struct debug_file *debug, struct symtab *variables);

/* Of the file that has the DWARF. */
const char *debug_file_path(const struct debug_file *debug);

/* The module's .dwp file, or NULL. */
const struct side_file *debug_file_package(struct debug_file *debug);

/* The package at `path`, which stays open as long as `debug` does; NULL if that is no package. */
const struct side_file *debug_file_package_at(struct debug_file *debug, const char *path);

/* A descriptor of what the servers have for a build ID, if it is of that build; or -1. */
int debug_search_download(const struct debug_search *search, const char *build_id);
