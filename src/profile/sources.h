/* Finds the source files that a profile names, on the machine that reads it. */
#pragma once

#include "profile/profile.h"

struct source {
    char *path;          /* where it was found, or NULL */
    char *text;          /* valid UTF-8, with LF alone and no byte-order mark */
    const char *warning; /* why its lines may not be the profile's, or NULL */
};

/* `file` is a string id. `search` is the value of --source-path, or NULL. */
struct source source_find(const struct profile *profile, uint32_t file, const char *search);
void source_deinit(struct source *source);

/* Whether both profiles have a source of this name, in any folder, and no version of it in common.
 */
bool source_differs(const struct profile *a, const struct profile *b, const char *name);

/* Gives each source that `search` finds the path where it is now. Do so before making a view.
 * Each file that may not be the recorded one adds a sentence to `warnings`. False if none has
 * moved.
 */
bool sources_relocate(struct profile *profile, const char *search, string_list *warnings);
