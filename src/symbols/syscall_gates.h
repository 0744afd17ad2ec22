/* Since glibc 2.41, read, write and the other calls that can be cancelled enter the kernel through
 * a few internal functions that they all share. Time in those gates belongs to the caller, or every
 * such call would be the same row. They are found from the code, since libc is mostly stripped. */
#pragma once

#include "base/map.h"
#include "elf/symtab.h"

/* Puts the start of each in `gates`, if the file has any. `symbols` must be sorted. */
void syscall_gates_find(struct map *gates, const struct elf_file *file,
                        const struct symtab *symbols, struct fde_index *fdes);

/* Whether glibc calls one of them so. This is for a debug file, which has symbols but no code. */
bool syscall_gate_has_name(const char *symbol);
