/* With -gsplit-dwarf a program keeps only a skeleton of each unit, with its lines. The functions
 * and inlined calls are in a .dwo file, or in a .dwp package of those. libdw reads packages only
 * from version 0.191, and cannot be told where to look, so sprof joins the two halves itself. */
#pragma once

#include "symbols/debug_file.h"

/* NULL unless the unit is a skeleton. Belongs to libdw. */
const char *skeleton_file_name(Dwarf_Die *unit);

/* A skeleton's other half, or NULL and what is wrong. `debug` must outlive it. */
struct split_unit *split_unit_open(struct debug_file *debug, Dwarf_Die *skeleton,
                                   struct debug_fault *fault);
void split_unit_close(struct split_unit *split);

Dwarf_Die split_unit_die(const struct split_unit *split);

/* Like dwarf_ranges, for a DIE in the unit. */
ptrdiff_t split_unit_ranges(const struct split_unit *split, Dwarf_Die *die, ptrdiff_t next,
                            Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end);
