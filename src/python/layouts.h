/* The layout of each version of CPython. It depends on nothing else in sprof, so that the tests can
 * compile it beside each version's headers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "python/layout.h"

/* `runtime` is the start of _PyRuntime, as the file has it. False for a build that is not known. */
bool python_layout_of(unsigned minor, const void *runtime, size_t size,
                      struct python_layout *layout);
