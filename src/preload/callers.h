/* Which callers may have their return addresses replaced. Code that a runtime has generated, at run
 * time or ahead of it, has no unwind information. Such a runtime finds its frames by their return
 * addresses, in tables of its own, and would not find a stub's. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "runtime/fde_table.h"

/* Under the loader's lock. The first gives NULL if there are too many; the second takes NULL. */
struct caller_module *callers_add(uint64_t start, uint64_t size, const struct fde_table *fdes);
void callers_remove(struct caller_module *module);

/* `callee` is any address in the function that was called. It takes no lock, and touches no vector
 * register. */
bool caller_is_foreign(uint64_t return_address, uint64_t callee);
