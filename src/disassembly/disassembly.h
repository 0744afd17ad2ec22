/* Machine code beside the time spent in it. Unlike a report, it needs this machine's CPU, and the
 * very build of each module that was recorded. */
#pragma once

#include "report/annotate.h"
#include "symbols/debug_folders.h"

/* Prints the functions that hold the samples of the chosen nodes. `folders` may be NULL. */
MUST_USE struct error *disassembly_print(const struct style *style, const struct view *view,
                                         const bool *chosen_nodes, struct debug_folders *folders);
