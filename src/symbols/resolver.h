/* For one ELF file: an address in; function, inline chain, file, line and column out. */
#pragma once

#include "symbols/catalog.h"
#include "symbols/debug_file.h"

/* Reads the file's symbols and finds its debug information, which can take long. `file` and the
 * search's path must outlive the resolver. */
struct resolver *resolver_create(struct catalog *catalog, uint32_t module,
                                 const struct elf_file *file, struct debug_search search);
void resolver_destroy(struct resolver *resolver);

/* The same for a module that was built at that time. Give it its id before asking for a site. */
struct resolver *resolver_open(struct catalog *catalog, const struct elf_file *file,
                               struct debug_search search, time_t built);

const struct debug_file *resolver_debug_file(const struct resolver *resolver);

/* What its last note said, or NULL. */
const char *resolver_note(const struct resolver *resolver);

/* How much is known of an address. Each is better than those before it. */
enum detail {
    DETAIL_NONE,
    DETAIL_ADDRESS,
    DETAIL_EXPORT, /* a name that the stripped file has too */
    DETAIL_SYMBOL,
    DETAIL_LINE,
    DETAIL_SOME_CALLS, /* inlined calls, of which some may lack their names */
    DETAIL_ALL,
};

#define UNNAMED_INLINED_CALL "[inlined]"

/* That of the site which resolver_site would give. It writes nothing. */
enum detail resolver_detail(struct resolver *resolver, uint64_t address);

/* Call when the catalog has moved on to another file, in which this is the module's id. */
void resolver_restart(struct resolver *resolver, uint32_t module);

/* The same, but it then writes no notes on what the module lacks. */
void resolver_set_module(struct resolver *resolver, uint32_t module);

/* The id of the innermost site at an address as linked. There always is one. */
uint32_t resolver_site(struct resolver *resolver, uint64_t address);

/* The variable at an address as linked, to be freed: "table", or "table+0x28" inside it. If there
 * is none, but a debug file might still name it, this is "[MODULE+0xADDRESS]"; and otherwise NULL.
 */
char *resolver_variable(struct resolver *resolver, uint64_t address);
