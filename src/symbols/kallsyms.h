/* The names of the running kernel's functions, from /proc/kallsyms. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct kallsym {
    uint64_t start;
    uint32_t name, module; /* places in the table's names; the name is 0 if it is of no function */
};

/* A zeroed table is empty. */
struct kallsyms {
    VEC(struct kallsym) symbols;
    VEC(char) names;
};

struct kernel_symbol {
    const char *name;   /* NULL if the address is in no known function */
    const char *module; /* "" for the kernel itself */
};

/* Whether the kernel lets this process see where its symbols are. It is quick. */
bool kallsyms_shows_addresses(void);

/* Takes tens of milliseconds for the real file. */
void kallsyms_read(struct kallsyms *table, FILE *file);
void kallsyms_deinit(struct kallsyms *table);

struct kernel_symbol kallsyms_find(const struct kallsyms *table, uint64_t address);
