/* Writes the sites of the kernel's frames. It serves the symbolizer's thread. */
#pragma once

#include "symbols/catalog.h"
#include "symbols/kallsyms.h"

/* A zeroed one is ready. */
struct kernel_names {
    struct kallsyms table; /* read at the first address */
    struct map module_ids; /* in this file, by the string id of the path */
};

/* `module` is the id of the kernel itself. */
uint32_t kernel_site_of_address(struct kernel_names *names, struct catalog *catalog,
                                uint32_t module, uint64_t address);

/* The same for a frame as the kernel prints it: "NAME+OFFSET/SIZE", and perhaps " [MODULE]". */
uint32_t kernel_site_of_text(struct kernel_names *names, struct catalog *catalog, uint32_t module,
                             const char *text);

void kernel_names_end_file(struct kernel_names *names);
void kernel_names_deinit(struct kernel_names *names);
