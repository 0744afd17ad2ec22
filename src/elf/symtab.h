/* The functions or variables that a file's symbol tables name, by address. A zeroed table is empty.
 */
#pragma once

#include "elf/fde_index.h"

struct symbol {
    uint64_t start, end;
    const char *name; /* belongs to the ELF handle that it came from */
    int rank;         /* among names for one address, the highest is kept */
    bool is_alias;    /* by its kind, it is likely a second name for other code */
};

struct symtab {
    VEC(struct symbol) symbols;
};

/* Goes through a file's own .symtab and .dynsym. Set `sections.elf`, and zero the rest. */
struct symbol_cursor {
    struct section_cursor sections;
    Elf_Data *table;
    int next;
    GElf_Sym symbol;
};

/* False after the last. */
bool symbol_cursor_next(struct symbol_cursor *cursor);

/* These add a symbol if it names code. */
void symtab_add(struct symtab *table, const GElf_Sym *symbol, uint64_t address, const char *name);
void symtab_add_current(struct symtab *table, const struct symbol_cursor *cursor);

/* Adds a symbol if it names a variable, and states its size. */
void symtab_add_variable(struct symtab *table, const GElf_Sym *symbol, uint64_t address,
                         const char *name);

/* Adds the symbols in a file's own .symtab and .dynsym whose code has no FDE. */
void symtab_add_without_fde(struct symtab *table, const struct elf_file *file,
                            struct fde_index *fdes);

/* For a stripped Go program, adds the functions that its runtime lists (Go 1.18 on). */
void symtab_add_go(struct symtab *table, const struct elf_file *file);

/* Call after adding and before finding. A symbol with no size ends where the next one starts. */
void symtab_sort(struct symtab *table);

/* The symbol that covers `address`, or NULL. */
const struct symbol *symtab_find(const struct symtab *table, uint64_t address);

/* Whether the symbol stated its size. One that did not may cover unnamed neighbours. */
bool symbol_has_size(const struct symbol *symbol);

void symtab_deinit(struct symtab *table);
