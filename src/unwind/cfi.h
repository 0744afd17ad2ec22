/* Turns libdw's CFI into rules, one for each row of its table. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/table.h"

/* Zero it and set `source`, which is borrowed and may be NULL. */
struct cfi {
    Dwarf_CFI *source;
    void *rows; /* those read so far, as a tsearch tree */
};

/* NULL if the CFI says nothing of the address. The rule lasts until cfi_deinit. */
const struct rule *cfi_rule(struct cfi *cfi, uint64_t address);

void cfi_deinit(struct cfi *cfi);
