/* Finds a file of the very build that was recorded: the binary if that is here, since only its code
 * shows stubs and gates; and otherwise its debug file. */
#pragma once

#include "symbols/debug_file.h"

struct module_file {
    struct elf_file contents; /* zeroed if there is none */
    char *path;
    time_t modified;
    char *refused; /* a file that was found by its name, and is of another build; or NULL */
};

/* The search's path is the module's, as recorded. */
void module_file_find(struct module_file *file, const struct debug_search *search,
                      const char *build_id);
void module_file_deinit(struct module_file *file);
