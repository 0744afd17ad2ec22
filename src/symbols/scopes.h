/* Finds the function, and the calls inlined into it, that hold an address. It needs no
 * .debug_aranges, and reads a compilation unit only once an address falls in it. */
#pragma once

#include <elfutils/libdw.h>

#include "base/vec.h"
#include "symbols/split_unit.h"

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
    struct split_unit *split;
    struct debug_fault fault; /* why a skeleton has no split unit */
    bool is_open, has_scopes;
    VEC(struct scope) scopes;
    range_list ranges;
};

struct scope_index {
    struct debug_file *debug;
    bool is_cut_short; /* libdw could not read all the units */
    VEC(struct unit) units;
    range_list ranges;
};

/* `debug` must outlive the index, and may have no DWARF. */
void scope_index_init(struct scope_index *index, struct debug_file *debug);
void scope_index_deinit(struct scope_index *index);

/* NULL if no unit covers the address. */
struct unit *scope_index_unit(const struct scope_index *index, uint64_t address);

/* Readies a unit for the reading of its lines and scopes, unless it is ready. */
void scope_index_open(struct scope_index *index, struct unit *unit);

/* The innermost scope at the address in an open unit, or NULL. */
struct scope *unit_scope(struct unit *unit, uint64_t address);
