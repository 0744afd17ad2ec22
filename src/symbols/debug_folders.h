/* The files under the folders of --debug-path, which are known by what they hold and not by their
 * names. The folders are read once, at the first question. Any thread may ask, and each call takes
 * NULL, which stands for no folder. The paths that are given last as long as the folders do. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum debug_contents {
    HOLDS_CODE = 1, /* that this CPU runs */
    HOLDS_SYMBOLS = 2,
    HOLDS_DWARF = 4,
};

struct debug_folders;

/* `list` is "DIR:DIR:...", and may name single files too. If it is NULL, so is `created`. */
MUST_USE struct error *debug_folders_create(const char *list, struct debug_folders **created);
void debug_folders_destroy(struct debug_folders *folders);

static inline void cleanup_debug_folders(struct debug_folders **folders)
{
    debug_folders_destroy(*folders);
}

#define AUTO_DEBUG_FOLDERS CLEANUP(cleanup_debug_folders)

/* A file of that build which holds all of `wanted`; or NULL. */
const char *debug_folders_find(struct debug_folders *folders, const char *build_id,
                               unsigned wanted);

/* A file with symbols or DWARF that is named after the module, but is of another build; or NULL. */
const char *debug_folders_find_stale(struct debug_folders *folders, const char *build_id,
                                     const char *module_path);

/* The .dwo or .dwp file that has a split unit; or else one with that file name; or NULL. */
const char *debug_folders_find_unit(struct debug_folders *folders, uint64_t id, const char *name);
