/* Fills in the %r, %h and %p of -o. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* `rank` is plus one, or 0 for none. `path` is to be freed, and is NULL if `pattern` is. */
MUST_USE struct error *output_name_expand(const char *pattern, pid_t pid, uint64_t rank,
                                          char **path);
