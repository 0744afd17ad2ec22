/* A linker may fold functions with the same code into one. Nothing in that code tells which of
 * them was called, so it goes by all their names. */
#pragma once

#include "symbols/demangle.h"

/* The symbols that share their code with another. A zeroed one is empty. */
struct shared_code {
    VEC(struct symbol) symbols;
};

/* Call before symtab_sort, which keeps one name for each address. */
void shared_code_init(struct shared_code *shared, struct symtab *symbols);
void shared_code_deinit(struct shared_code *shared);

/* "first | second" for the code that starts there. Both names are NULL if it has only one. */
struct function_name shared_code_name(const struct shared_code *shared, uint64_t start,
                                      enum dialect dialect);
