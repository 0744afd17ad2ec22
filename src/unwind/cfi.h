/* Turns libdw's CFI into rules. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/table.h"

/* False if `cfi`, which may be NULL, says nothing of the address. */
bool cfi_rule(Dwarf_CFI *cfi, uint64_t address, struct rule *rule);
