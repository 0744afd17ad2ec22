/* Chooses what to call a function, between its symbols and its DWARF. */
#pragma once

#include "symbols/scopes.h"
#include "symbols/shared_code.h"

/* What a module's names depend on. */
struct naming {
    enum dialect dialect;
    struct shared_code shared;
};

/* Call with all of the module's symbols, before symtab_sort. */
void naming_init(struct naming *naming, const struct elf_file *file, const char *path,
                 struct symtab *symbols);
void naming_deinit(struct naming *naming);

struct function_name name_of_symbol(const struct naming *naming, const struct symbol *symbol);

/* `symbol` is that of the scope's code, or NULL. Both names are NULL if there is none. */
struct function_name name_of_scope(const struct naming *naming, struct unit *unit,
                                   struct scope *scope, const struct symbol *symbol);

/* Whether clang has made the function out of an OpenMP construct. */
bool is_outlined(Dwarf_Die *function);
