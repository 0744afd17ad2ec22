/* A runtime that walks its own stack, as to collect garbage, has a table that describes each frame
 * by its return address. It would not find a stub's there. */
#pragma once

#include "elf/elf_file.h"

/* Whether the file's data holds such a table. `returns` and `functions` have a bit for each address
 * in `text`: for those that follow a call, and those where a symbol starts. */
bool lists_return_addresses(const struct elf_file *file, const struct code *text,
                            const uint8_t *returns, const uint8_t *functions);
