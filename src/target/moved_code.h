/* Code that has no ELF file behind it may still be an ELF image's. A program may move its text onto
 * huge pages, and a packer or a loader of its own may copy a whole image into anonymous memory. */
#pragma once

#include "target/modules.h"

/* The module that the code belongs to, and its bias; or NULL. It reads all of the process's
 * mappings, but no page that the process has not touched. */
struct module *moved_code_find(struct module_cache *cache, pid_t tid,
                               const struct mapped_code *code, uint64_t *bias);
