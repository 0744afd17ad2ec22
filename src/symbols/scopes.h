/* Finds the function, and the calls inlined into it, that hold an address. It needs no
 * .debug_aranges, and reads a compilation unit only once an address falls in it. */
#pragma once

#include <elfutils/libdw.h>

#include "base/vec.h"

/* A function, or one inlined call of one. */
struct scope {
    Dwarf_Die die;
    uint32_t inlined_in; /* the enclosing scope's index plus one; 0 for a real function */
};

struct address_range {
    uint64_t start, end;
    uint32_t owner;
    uint32_t enclosing; /* the index, plus one, of the range that this one starts inside */
};

typedef VEC(struct address_range) range_list;

struct unit {
    Dwarf_Die die;      /* has the line table */
    Dwarf_Die contents; /* has the functions; differs with split DWARF */
    bool read;
    VEC(struct scope) scopes;
    range_list ranges;
};

struct scope_index {
    VEC(struct unit) units;
    range_list ranges;
};

/* `dwarf` may be NULL. */
void scope_index_init(struct scope_index *index, Dwarf *dwarf);
void scope_index_deinit(struct scope_index *index);

/* NULL if no unit covers the address. */
struct unit *scope_index_unit(struct scope_index *index, uint64_t address);

/* The innermost scope at the address, or NULL. */
struct scope *unit_scope(struct unit *unit, uint64_t address);
