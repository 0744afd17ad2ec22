/* Names the stubs through which a file calls other files. No symbol table covers them. */
#pragma once

#include "elf/elf_file.h"

struct plt_section {
    uint64_t start, end, entry_size, alignment;
};

/* A zeroed table is ready: the first search fills it. */
struct plt_table {
    bool filled;
    VEC(struct plt_section) sections;
};

struct plt_stub {
    const char *symbol; /* what it leads to, or NULL; belongs to the file */
    uint64_t resolver;  /* without a symbol: the IFUNC resolver that chooses the target, or 0 */
};

/* The code of the one stub that holds `address`; an empty range if it is in no PLT. */
struct code plt_entry(struct plt_table *table, const struct elf_file *file, uint64_t address);

/* False if `address` is in no PLT. Without the file's code, the stub has no target. */
bool plt_find(struct plt_table *table, const struct elf_file *file, uint64_t address,
              struct plt_stub *stub);

void plt_table_deinit(struct plt_table *table);
