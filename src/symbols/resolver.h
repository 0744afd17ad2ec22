/* For one ELF file: an address in; function, inline chain, file, line and column out. */
#pragma once

#include "symbols/catalog.h"
#include "symbols/debug_file.h"

/* Reads the file's symbols and finds its debug information, which can take long. `file` and the
 * search's path must outlive the resolver. */
struct resolver *resolver_create(struct catalog *catalog, uint32_t module,
                                 const struct elf_file *file, struct debug_search search);
void resolver_destroy(struct resolver *resolver);

/* Call when the catalog has moved on to another file, in which this is the module's id. */
void resolver_restart(struct resolver *resolver, uint32_t module);

/* The id of the innermost site at an address as linked. There always is one. */
uint32_t resolver_site(struct resolver *resolver, uint64_t address);

/* The variable at an address as linked, to be freed: "table", or "table+0x28" inside it. NULL if
 * there is none. */
char *resolver_variable(struct resolver *resolver, uint64_t address);
