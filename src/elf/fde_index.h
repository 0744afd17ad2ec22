/* The address ranges in .eh_frame: one for each function, even in a stripped file. */
#pragma once

#include "elf/elf_file.h"

struct fde_range {
    uint64_t start, end;
    uint64_t entry; /* the address of the FDE itself */
};

/* A zeroed index is ready: the first search fills it. */
struct fde_index {
    bool filled;
    VEC(struct fde_range) ranges;
};

/* The last range that starts at or before `address`, or NULL. It need not reach that far. */
const struct fde_range *fde_index_floor(struct fde_index *index, const struct elf_file *file,
                                        uint64_t address);

/* The range that holds `address`, or NULL. */
const struct fde_range *fde_index_find(struct fde_index *index, const struct elf_file *file,
                                       uint64_t address);

void fde_index_deinit(struct fde_index *index);
